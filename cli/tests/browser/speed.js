// Times each view with 1,000 commands and 2,000 messages, from a click or a key until the next frame shows it.

import { test } from "node:test";
import { visit } from "./visit.js";

const [COMMANDS, REQUESTS, AT_ONCE, ROUNDS] = [1000, 1000, 20, 5];

const command = (/** @type {number} */ number) => `
[commands."thing${number} show"]
description = "Show thing ${number}."
effect = "read"
call = { backend = "ops", method = "GET", path = "/services" }
params.size = { type = "integer", minimum = 1, maximum = 9, default = 3 }
`;

/**
 * Runs in the page.
 * @param {{act: string, text?: string, until: string}} step what to click or type into, and what then appears
 */
async function timed({ act, text, until }) {
  const began = performance.now();
  const control = /** @type {HTMLInputElement} */ (document.querySelector(act));
  if (text === undefined) control.click();
  else Object.assign(control, { value: text }).dispatchEvent(new Event("input"));
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector(until)?.checkVisibility());
  await new Promise((painted) => setTimeout(painted));
  return Math.round(performance.now() - began);
}

const STEPS = {
  Catalogue: { act: "a[href='#catalogue']", until: ".entry" },
  "Catalogue's filter": { act: "#filter", text: "show", until: ".entry" },
  "Audit log": { act: "a[href='#audit']", until: ".story" },
  Chat: { act: "a[href='#chat']", until: "#threads li" },
  "Opening a thread": { act: "#threads button:not([aria-current=true])", until: ".post" },
  Completion: { act: "#text", text: "thing5", until: "#completions button" },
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
  await page.locator(".working").last().waitFor({ state: "detached", timeout: 120_000 });
  /** @type {Record<string, number[]>} */
  const times = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, step] of Object.entries(STEPS)) {
      times[name] = [...(times[name] ?? []), await page.evaluate(timed, step)];
    }
  }
  console.table(times);
});
