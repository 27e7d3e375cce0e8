// Each view: what it says, and that it can be read at any width and by anyone.

import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { visit } from "./visit.js";

test("the composer completes a line, and a previewed change can be undone", async (context) => {
  const { page, say, press, sees } = await visit(context);
  for (const begun of ["deploy ro", "api --e", "pr"]) {
    await page.keyboard.type(begun);
    await page.keyboard.press("Tab");
  }
  assert.equal(await page.getByLabel("Message", { exact: true }).inputValue(), "deploy rollback api --env production ");
  await page.keyboard.press("Enter");
  await press("Run");
  await page.getByRole("dialog").getByText("Risk: Withdraws the current version of api").waitFor();
  await press("Go back");
  await press("Cancel");
  await say("service scale api --replicas 9");
  await sees("api goes from 6 to 9 replicas.");
  await press("Run");
  await press("Undo");
  await sees("api goes from 9 to 6 replicas.");
});

test("the composer completes real names, which are read once and as the requester", async (context) => {
  const { page, door, configure, picture } = await visit(context);
  await configure(`
[backends.slow]
kind = "http"
url = "${door.backendUrl}"

[commands."shard list"]
description = "List the shards of a service."
effect = "read"
call = { backend = "slow", method = "GET", path = "/{service}/shards" }
params.service = { type = "string" }

[commands."shard show"]
description = "Show a shard."
effect = "read"
call = { backend = "slow", method = "GET", path = "/{service}/shards/{shard}" }
params.service = { type = "string", positional = true, values = { command = "service list" } }
params.shard = { type = "string", values = { command = "shard list", input = { service = "{{ service }}" }, pick = "['east', 'far west']" } }
`);
  const proposed = (/** @type {string} */ name) => page.locator("#completions").getByText(name).waitFor();
  await page.keyboard.type("shard show ");
  await proposed("gateway");
  await picture("completion");
  for (const key of ["ArrowDown", "Tab", "Tab"]) await page.keyboard.press(key);
  await proposed("east");
  await page.keyboard.type("fa");
  await page.keyboard.press("Tab");
  assert.equal(
    await page.getByLabel("Message", { exact: true }).inputValue(),
    'shard show billing --shard "far west" ',
  );
  assert.deepEqual(door.calls, ["/billing/shards"]);
  await page.getByRole("link", { name: "Audit log" }).click();
  await page.locator("#stories summary", { hasText: "shard list --service billing" }).getByText("local:you").waitFor();
});

test("a lock and a freeze are shown while they hold, and can be ended from there", async (context) => {
  const { page, say, press, sees } = await visit(context);
  const guards = page.getByRole("link", { name: "Guards" });
  await say("freeze start audit");
  await press("Run");
  await guards.getByText("1").waitFor();
  await say("lock take release/api --reason migration");
  await press("Run");
  await guards.getByText("2").click();
  await sees("release/api is locked by local:you");
  await sees("holds until it is ended: audit.");
  await press("End with freeze end");
  await page.keyboard.press("Enter");
  await press("Run");
  await guards.getByText("1").waitFor();
});

test("the catalogue shows conditions and ranges, and the best match first", async (context) => {
  const { page, sees } = await visit(context);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.getByLabel("You are").selectOption("slack:U0DEVELOPER");
  await page.getByRole("link", { name: "Catalogue" }).click();
  for (const words of [
    "You may run it only when env",
    "oncall in slack:C0PRODOPS",
    "No role of yours",
    "From 0 to 100",
  ]) {
    await sees(words);
  }
  await page.getByLabel("Filter the catalogue").fill("repo build");
  assert.equal(await page.locator(".entry b").first().textContent(), "repo build");
});

test("the audit log keeps its place while someone chats, and can be filtered", async (context) => {
  const { page, door, sees } = await visit(context);
  const send = (/** @type {string} */ text) =>
    page.request.post(new URL("playground/messages", door.link).href, {
      headers: { authorization: `Bearer ${new URL(door.link).searchParams.get("token")}` },
      data: { person: "local:you", channel: "local:general", addressed: true, text },
    });
  await send("repo offboard acme/web");
  await page.locator("#threads li").waitFor();
  for (let sent = 0; sent < 40; sent++) await send("flag list");
  await page.getByRole("link", { name: "Audit log" }).click();
  await page.getByLabel("Class").selectOption("destructive");
  await page.locator("#stories").getByText("repo offboard acme/web").waitFor();
  assert.equal(await page.locator("#stories > li").count(), 1);
  await page.getByLabel("Class").selectOption("");
  await page.getByRole("button", { name: "Show older requests" }).click();
  await page.locator("#stories").getByText("repo offboard acme/web").click();
  await send("repo list");
  await page.locator("#stories").getByText("repo list").waitFor();
  await sees("It waits for a click");
});

test("an old link says what to do", async (context) => {
  const { page, door, sees } = await visit(context);
  await page.goto(`${door.link}0`);
  await sees("it has probably restarted");
});

test("no view has a serious fault of accessibility, or scrolls sideways", async (context) => {
  const { page, say, press, sees, picture } = await visit(context);
  await say("lock take release/api --reason migration");
  await press("Run");
  await sees("You hold");
  await say("deploy status checkout");
  await sees("v2.4.1");
  await say("release ship checkout");
  await sees("Run this destructive command?");
  await page.evaluate(axe.source);
  for (const view of ["Chat", "Catalogue", "Guards", "Audit log"]) {
    await page.getByRole("link", { name: view }).click();
    if (view === "Audit log") await page.locator("#stories summary").first().click();
    for (const width of [390, 1280]) {
      for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
        await page.setViewportSize({ width, height: 860 });
        await page.emulateMedia({ colorScheme });
        /** @type {axe.AxeResults} */
        const { violations } = await page.evaluate(`axe.run({ preload: false, resultTypes: ["violations"] })`);
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        const name = `${view}-${width}-${colorScheme}`;
        await picture(name);
        assert.deepEqual(
          serious.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${name} ${id} ${target}`)),
          [],
        );
        assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, name);
      }
    }
  }
});
