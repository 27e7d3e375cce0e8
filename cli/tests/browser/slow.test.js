// What instant fakes hide: a slow model, a slow backend, a lost response and a hasty hand.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { AGREE, visit } from "./visit.js";

const migration = (/** @type {string} */ url) => `
[backends.slow]
kind = "http"
url = "${url}"

[commands."schema migrate"]
description = "Migrate the schema."
effect = "write"
destructive = false
risk = "Tables are locked meanwhile."
call = { backend = "slow", method = "POST", path = "/migrations" }
`;

test("a slow write says that it is running, and a double click runs it once and quietly", async (context) => {
  const { page, door, say, sees, configure } = await visit(context);
  await configure(migration(door.backendUrl));
  door.slowBackend.hold();
  await say("schema migrate");
  await page.getByRole("button", { name: "Run", exact: true }).dblclick();
  await sees("It is running.");
  assert.equal(await page.getByRole("button", { name: "Cancel" }).count(), 0);
  door.slowBackend.release();
  await sees("The slow backend has answered.");
  assert.deepEqual([door.calls, await page.locator(".post").count()], [["/migrations"], 2]);
  assert.equal(await page.locator("#trouble").textContent(), "");
});

test("a slow model's answer goes under its own request", async (context) => {
  const { page, door, say, sees } = await visit(context);
  await say("service list");
  await sees("gateway");
  door.answers.push({ tool: "flag_list", input: {} }, AGREE);
  door.slowModel.hold();
  await say("which flags are there?");
  await say("repo list");
  await sees("acme/web");
  door.slowModel.release();
  await page.locator(".exchange", { hasText: "which flags are there?" }).getByText("dark-mode").waitFor();
  assert.equal(await page.locator(".exchange", { hasText: "acme/web" }).getByText("dark-mode").count(), 0);
});

test("a message is sent once, and as whoever wrote it", async (context) => {
  const { page, say, sees } = await visit(context);
  await page.route("**/playground/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await say("service list");
  await sees("Usher does not answer");
  await page.keyboard.press("Enter");
  await sees("gateway");
  assert.deepEqual([await page.locator("#threads li").count(), await page.locator(".post").count()], [1, 2]);

  const held = new Promise((resolve) => page.route("**/playground/messages", resolve, { times: 1 }));
  await say("flag list");
  await say("repo list");
  await page.getByLabel("You are").selectOption("slack:U0LEAD");
  await (await held).continue();
  await sees("acme/web");
  assert.equal(await page.locator(".post", { hasText: "slack:U0LEAD" }).count(), 0);
});

test("an answered question and an expired offer are dead, and a refusal lies by its offer", async (context) => {
  const { page, door, say, sees, configure } = await visit(context);
  const deploy = { tool: "deploy_start", input: { service: "checkout", env: "staging" } };
  door.answers.push("Certainly!", deploy, deploy, AGREE);
  await say("deploy checkout");
  await page.getByRole("button", { name: "staging", exact: true }).dblclick();
  await sees("Answered: staging");
  await sees("Run this?");
  assert.ok(await page.getByRole("button", { name: "production", exact: true }).isDisabled());
  await say("help");
  await sees("or type one of these");
  await page.getByLabel("You are").selectOption("slack:U0LEAD");
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await page.locator(".exchange", { hasText: "Run this?" }).getByText("can use this offer").waitFor();
  await sees("slack:U0LEAD pressed a button, to no effect.");

  writeFileSync(door.config, readFileSync(door.config, "utf8").replace('click_ttl = "10m"', 'click_ttl = "2s"'));
  await configure("");
  await say("cache purge homepage");
  await sees("This offer has expired");
  assert.ok(await page.getByRole("button", { name: "Run", exact: true }).last().isDisabled());
});

test("a runbook shows its steps, holds its lock and can be stopped", async (context) => {
  const { door, say, press, sees, configure, picture } = await visit(context);
  await configure(`${migration(door.backendUrl)}
[commands."schema roll"]
description = "Migrate twice."
effect = "write"
destructive = false
risk = "Tables are locked twice."
lock = "schema"
steps = [{ command = "schema migrate" }, { command = "schema migrate" }]
`);
  door.slowBackend.hold();
  await say("schema roll");
  await press("Run");
  await sees("1. schema migrate: running");
  await say("schema roll");
  await sees("is locked by");
  await picture("plan");
  await press("Stop");
  await sees("will start no further step");
  door.slowBackend.release();
  await sees("It was stopped before");
  assert.equal(door.calls.length, 1);
});

test("the model is downloaded only when asked, with its progress on the page", async (context) => {
  const python3 = `[ "$4" = --plan ] && echo '["Download a model (6 GB)"]' && exit; echo "weights 40%" >&2; exec sleep 60`;
  const { say, press, sees, picture } = await visit(context, { flags: [], programs: { python3 } });
  await sees("Download a model (6 GB)");
  await picture("first-run");
  await press("Download and set up");
  await sees("weights 40%");
  await say("service list");
  await sees("gateway");
});
