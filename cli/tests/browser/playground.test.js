import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { AGREE, visit } from "./visit.js";

test("a sentence is asked about, offered, confirmed and traced, by keyboard", async (context) => {
  const { page, door, say, press, sees, picture } = await visit(context);
  const deploy = (/** @type {string} */ env) => ({ tool: "deploy_start", input: { service: "checkout", env } });
  await picture("welcome");
  door.answers.push("Certainly!", deploy("staging"), deploy("staging"), AGREE, deploy("production"), AGREE);
  await press("deploy checkout");
  await sees("answer was set aside");
  await press("staging");
  await sees("A second check agreed with deploy start: It is what was asked for.");
  await press("Run");
  await sees("checkout v2.4.3 is now in staging.");
  await say("now the same in production");
  await sees("Run this destructive command?");
  await sees("The service, checkout, is in an earlier message");
  await picture("chat");

  await page.emulateMedia({ colorScheme: "dark" });
  await picture("chat-dark");
  await press("Run");
  await picture("confirm");
  await press("Go back");
  await press("Cancel");
  await sees("was cancelled by");
  await page.reload();
  await sees("was cancelled by");
  await page.setViewportSize({ width: 390, height: 800 });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
  await picture("narrow");
});

test("a second person approves, and never sees the first one's private reply", async (context) => {
  const { page, say, press, sees, picture } = await visit(context);
  const run = async () => {
    await press("Run");
    await page.getByRole("dialog").getByRole("button", { name: "Run" }).click();
  };
  await say("repo offboard acme/web");
  await run();
  await sees("You cannot approve your own request");
  await picture("approval");
  await page.getByLabel("You are").selectOption("slack:U0LEAD");
  await page.getByText("You cannot approve your own request").waitFor({ state: "detached" });
  await run();
  await sees("acme/web is gone");

  await page.getByLabel("You are").selectOption("slack:anyone");
  await page.keyboard.press("Alt+N");
  await say("cache purge homepage");
  await sees("denied");
  await page.getByRole("link", { name: "Audit log" }).click();
  await page.getByText("local:you, approved by slack:U0LEAD").click();
  await picture("audit");
  await page.getByRole("link", { name: "Catalogue" }).click();
  await sees("No role of yours allows it");
  await picture("catalogue");
  await page.getByLabel("Filter the catalogue").fill("rollback");
  await sees("Showing 1 of");
});

test("markup stays text, a long answer is a file, and chatter is let pass", async (context) => {
  const { page, door, say, press, sees } = await visit(context);
  const markup = "<img src=x id=injected>";
  await say(`oncall show '${markup}'`);
  await sees(`There is no team ${markup}`);
  const long = `${markup}\n`.repeat(60).trim();
  door.answers.push(long);
  await say("agent:general go on");
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download result.txt")]);
  assert.ok(readFileSync(await download.path(), "utf8").includes(long));

  door.answers.push({ tool: "intake", input: { answer: "silent", reason: "It is for a colleague." } });
  await page.getByLabel("Mention Usher").uncheck();
  await say("lunch, anyone?");
  await sees("ignored");
  await page.getByRole("link", { name: "Audit log" }).click();
  await page.locator("#stories summary").getByText(markup).filter({ visible: true }).first().waitFor();
  assert.equal(await page.locator("#injected").count(), 0);
});

test("a saved configuration shows, and so do its errors and the door's end", async (context) => {
  const { page, door, sees, picture } = await visit(context);
  const source = readFileSync(door.config, "utf8");
  appendFileSync(door.config, "\n[roles.intern]\nmembres = []\n");
  await sees("membres");
  await picture("broken");
  writeFileSync(door.config, `${source}\n[roles.intern]\nmembers = ["slack:U0INTERN"]\nallow = ["*:read"]\n`);
  await page.getByLabel("You are").selectOption("slack:U0INTERN");
  await page.getByText("membres").waitFor({ state: "detached" });
  door.stop();
  await sees("Usher does not answer");
});

test("a chart is a picture, and an address is a link that shows itself", async (context) => {
  const { page, door, say, sees, picture } = await visit(context);
  const command = `
[commands."service graph"]
description = "Draw the services."
effect = "read"
call = { backend = "ops", method = "GET", path = "/services" }
reply = "More at http://127.0.0.1/graph?a=1&b=2."
chart = { label = "'replicas'", points = "[[1798880400, 2], [1798882200, 5], [1798884000, 3]]" }

[roles.intern]
members = ["slack:U0INTERN"]
allow = ["*:read"]
`;
  appendFileSync(door.config, command);
  await page.getByLabel("You are").selectOption("slack:U0INTERN");
  await say("service graph");
  await sees("1 series");
  const address = "http://127.0.0.1/graph?a=1&b=2";
  assert.equal(await page.getByRole("link", { name: address, exact: true }).getAttribute("href"), address);
  await page.waitForFunction(() => [...document.images].some((image) => image.naturalWidth === 1200));
  await picture("chart");
});

test("an alert is fired, and followed to its fix", async (context) => {
  const { page, press, sees, picture } = await visit(context);
  await press("Fire an alert");
  await sees("12% of checkouts fail since the last deploy.");
  await sees("timeout calling billing");
  await picture("alert");
  await press("deploy rollback checkout --env production");
  await sees("Run this destructive command?");
  await press("Run");
  await page.getByRole("dialog").getByRole("button", { name: "Run" }).click();
  await sees("confirmed by");
  await sees("Resolved: HighErrorRate");

  await press("Fire an alert");
  await sees("Firing: HighErrorRate");
  await page
    .locator("#exchanges")
    .getByText(/production\s+v2\.4\.1/)
    .waitFor();
});
