// Checks what the door sends to Teams with Microsoft's schemas and its own renderer. `.ci/teams` runs this.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Ajv } from "ajv";
import Draft4 from "ajv-draft-04";
import { chromium } from "playwright-core";

/** A desktop's channel, and a phone. */
const WIDTHS = [760, 360];
const TIME = /^\{\{DATE\(.*\}\}$/;

/** @param {string} name */
const setting = (name) => process.env[name] ?? assert.fail(`${name} is not set`);
/** @param {string} path */
const read = (path) => JSON.parse(readFileSync(path, "utf8"));

// The schema names itself in the manner of an older draft than it declares.
const { $schema: _draft, id: _id, ...cardSchema } = read(setting("CARD_SCHEMA"));
const fitsSchema = new Ajv({ strict: false, validateFormats: false }).compile(cardSchema);

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
after(() => browser.close());
const page = await browser.newPage({ offline: true });
await page.setContent('<body style="margin: 0; font-family: sans-serif"><main></main></body>');
await page.addScriptTag({ path: "node_modules/adaptivecards/dist/adaptivecards.js" });
await page.addStyleTag({ path: "node_modules/adaptivecards/dist/adaptivecards.css" });

/**
 * Runs in the page. It unfolds what the card folds away, and returns what a person then sees.
 * @param {object} json
 */
function render(json) {
  const cards = /** @type {typeof import("adaptivecards")} */ (Reflect.get(window, "AdaptiveCards"));
  cards.AdaptiveCard.onProcessMarkdown = () => {};
  const [card, context] = [new cards.AdaptiveCard(), new cards.SerializationContext()];
  card.hostConfig = new cards.HostConfig({
    supportsInteractivity: true,
    fontTypes: { default: { fontFamily: "sans-serif" }, monospace: { fontFamily: "monospace" } },
    actions: { maxActions: 6 },
    containerStyles: { emphasis: { backgroundColor: "#f0f0f0" } },
  });
  card.parse(json, context);
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  main.replaceChildren(card.render() ?? "");
  /** @type {HTMLElement | null} */ (main.querySelector("button[aria-expanded]"))?.click();
  const events = Array.from({ length: context.eventCount }, (_, at) => context.getEventAt(at));
  return {
    problems: [...events, ...card.validateProperties().validationEvents].map((event) => event.message),
    text: main.textContent,
    links: Array.from(main.querySelectorAll("a"), (link) => link.textContent),
    overflow: document.documentElement.scrollWidth - window.innerWidth,
  };
}

/**
 * Every element of a card that has this type, however deep.
 * @param {any} node
 * @param {string} type
 * @returns {{text: string, selectAction?: object}[]}
 */
function all(node, type) {
  if (typeof node !== "object" || node === null) return [];
  return node.type === type ? [node] : Object.values(node).flatMap((child) => all(child, type));
}

/** @param {string} text */
const squeezed = (text) => text.replace(/\s/g, "");

const files = readdirSync(setting("USHER_CARDS")).filter((name) => name.endsWith(".json"));

test("the tests sent every kind of card", () => {
  const cards = files.map((name) => read(join(setting("USHER_CARDS"), name)));
  for (const type of ["Table", "Image", "TextBlock", "Container", "Action.Execute", "Action.ShowCard"]) {
    assert.notEqual(all(cards, type).length, 0, type);
  }
});

test("the schema refuses a wrong card", () => {
  assert.equal(fitsSchema({ type: "AdaptiveCard", version: "1.5", body: [{ type: "TextBlock" }] }), false);
});

for (const name of files) {
  test(name, async () => {
    const card = read(join(setting("USHER_CARDS"), name));
    // `msteams` is Teams' own addition, which the schema does not describe.
    const standard = JSON.parse(JSON.stringify(card, (key, value) => (key === "msteams" ? undefined : value)));
    assert.ok(fitsSchema(standard), JSON.stringify(fitsSchema.errors?.at(-1)));

    const runs = all(card.body, "TextRun");
    for (const width of WIDTHS) {
      await page.setViewportSize({ width, height: 200 });
      const seen = await page.evaluate(render, card);
      assert.deepEqual(seen.problems, []);
      assert.ok(seen.overflow <= 0, `${seen.overflow} px too wide at ${width} px`);
      const text = squeezed(seen.text);
      for (const run of runs) {
        assert.equal(text.includes(squeezed(run.text)), !TIME.test(run.text), run.text);
      }
      const linked = runs.filter((run) => run.selectAction).map((run) => run.text);
      assert.deepEqual(seen.links, linked);
      if (process.env.SCREENSHOTS) {
        await page.locator("main").screenshot({ path: join(process.env.SCREENSHOTS, `${name}.${width}.png`) });
      }
    }
  });
}

test("the app's manifest fits Microsoft's schema", () => {
  const manifest = read(setting("MANIFEST"));
  const schemas = "node_modules/@microsoft/app-manifest/build/json-schemas/teams";
  const schema = read(join(schemas, `v${manifest.manifestVersion}`, "MicrosoftTeams.schema.json"));
  const fits = new Draft4({ strict: false, validateFormats: false, unicodeRegExp: false }).compile(schema);
  assert.ok(fits(manifest), JSON.stringify(fits.errors));
});
