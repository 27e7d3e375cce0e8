// A browser on a demo of its own, and what a person does there.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { startDoor } from "./door.js";

export const AGREE = { tool: "verify", input: { agrees: true, reason: "It is what was asked for." } };

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/**
 * @param {import("node:test").TestContext} context
 * @param {import("./door.js").Demo} [demo]
 */
export async function visit(context, demo) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
  page.setDefaultTimeout(15_000);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
  page.on("request", (request) => request.headers().referer && faults.push(`a Referer went to ${request.url()}`));
  const door = await startDoor(context, demo);
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
    assert.deepEqual(door.answers, []);
  });
  await page.goto(door.link);
  await page.getByRole("button", { name: "deploy status checkout" }).waitFor();
  return {
    page,
    door,
    say: async (/** @type {string} */ words) => {
      await page.getByLabel("Message", { exact: true }).fill(words);
      await page.keyboard.press("Enter");
    },
    press: (/** @type {string} */ name) => page.getByRole("button", { name, exact: true }).last().press("Enter"),
    sees: (/** @type {string} */ words) => page.getByText(words).filter({ visible: true }).first().waitFor(),
    /** Adds to the configuration, and waits until the page has it. */
    configure: async (/** @type {string} */ tables) => {
      appendFileSync(door.config, `${tables}\n[roles.marker]\nmembers = ["slack:U0MARK"]\nallow = ["*:read"]\n`);
      await page.getByRole("option", { name: "slack:U0MARK" }).waitFor({ state: "attached" });
    },
    picture: async (/** @type {string} */ name) => {
      if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
    },
  };
}
