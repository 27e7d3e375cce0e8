// Takes the README's picture in the real demo, with no model: an alert, from its start to its fix.

import { test } from "node:test";
import { visit } from "./visit.js";

test("picture", async (context) => {
  const { page, press, sees } = await visit(context, { flags: ["--no-model"] });
  await page.setViewportSize({ width: 1280, height: 884 });
  await press("Fire an alert");
  await press("deploy rollback checkout --env production");
  await press("Run");
  await page.getByRole("dialog").getByRole("button", { name: "Run" }).click();
  await sees("It ran, as the role");
  await sees("Resolved: HighErrorRate");
  await page.screenshot({ path: "../../../docs/playground.png" });
});
