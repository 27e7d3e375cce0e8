// Times each view with 1,000 commands, 2,000 messages and 100,000 audit rows, from a click or a key until the
// next frame shows it.

import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { visit } from "./visit.js";

const [COMMANDS, REQUESTS, AUDIT_ROWS, AT_ONCE, ROUNDS] = [1000, 1000, 100_000, 20, 5];

const command = (/** @type {number} */ number) => `
[commands."thing${number} show"]
description = "Show thing ${number}."
effect = "read"
call = { backend = "ops", method = "GET", path = "/services" }
params.size = { type = "integer", minimum = 1, maximum = 9, default = 3 }
`;

/**
 * Runs in the page.
 * @param {{act: string, text?: string, until: string, says?: string}} step what to click or fill in, and what then appears
 */
async function timed({ act, text, until, says = "" }) {
  const began = performance.now();
  const control = /** @type {HTMLInputElement} */ (document.querySelector(act));
  if (text === undefined) control.click();
  else control.value = text;
  for (const kind of text === undefined ? [] : ["input", "change"])
    control.dispatchEvent(new Event(kind, { bubbles: true }));
  const isShown = (/** @type {Element | null} */ found) =>
    found?.checkVisibility() && found.textContent?.includes(says);
  do await new Promise(requestAnimationFrame);
  while (!isShown(document.querySelector(until)));
  await new Promise((painted) => setTimeout(painted));
  return Math.round(performance.now() - began);
}

const STEPS = {
  Catalogue: { act: "a[href='#catalogue']", until: ".entry" },
  "Catalogue's filter": { act: "#filter", text: "show", until: ".entry" },
  "Audit log": { act: "a[href='#audit']", until: ".story" },
  "Audit log's filter": { act: "[name=command]", text: "flag", until: ".story" },
  "Older requests": { act: "#older", until: "#stories > li:nth-child(31)" },
  "A request's trace": { act: ".story", until: "#stories .trace" },
  Guards: { act: "a[href='#guards']", until: "#guard-lists li" },
  Chat: { act: "a[href='#chat']", until: "#threads li" },
  "Opening a thread": { act: "#threads button:not([aria-current=true])", until: ".post" },
  Completion: { act: "#text", text: "thing5", until: "#completions button", says: "thing5" },
};
/** Timed once: the page keeps a list of names for a while, and the search reads the whole log. */
const FIRST_TIMES = {
  "Completing real names": { act: "#text", text: "deploy status ", until: "#completions button", says: "api" },
  "Audit log, again": STEPS["Audit log"],
  "A filter that matches nothing": { act: "[name=command]", text: "none", until: "#stories-note", says: "No request" },
};

test("speed", async (context) => {
  const { page, door, configure } = await visit(context, { flags: ["--no-model"] });
  await configure(Array.from({ length: COMMANDS }, (_, number) => command(number)).join(""));
  const send = async (/** @type {string | null} */ thread) => {
    const data = { person: "local:you", channel: "local:general", addressed: true, text: "flag list", thread };
    const headers = { authorization: `Bearer ${new URL(door.link).searchParams.get("token")}` };
    const response = await page.request.post(new URL("playground/messages", door.link).href, { headers, data });
    return /** @type {string} */ ((await response.json()).thread);
  };
  const threads = await Promise.all(Array.from({ length: AT_ONCE }, () => send(null)));
  for (let sent = AT_ONCE; sent < REQUESTS; sent += AT_ONCE) await Promise.all(threads.map(send));
  await page.locator("#threads button").first().click();
  await page.getByRole("button", { name: "Show earlier messages" }).waitFor();
  await page.locator(".working").last().waitFor({ state: "detached", timeout: 120_000 });
  const growing = ["grow_log.py", join(dirname(door.config), "usher.db"), `${AUDIT_ROWS / REQUESTS - 1}`];
  console.log(`The log lists ${execFileSync("python3", growing).toString().trim()} requests.`);
  /** @type {Record<string, number[]>} */
  const times = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, step] of Object.entries(STEPS)) {
      times[name] = [...(times[name] ?? []), await page.evaluate(timed, step)];
    }
  }
  for (const [name, step] of Object.entries(FIRST_TIMES)) times[name] = [await page.evaluate(timed, step)];
  console.table(times);
});
