// `usher demo` in a folder of its own, with a model that gives the answers it is told to.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

/** @param {import("node:test").TestContext} test */
export async function startDoor(test) {
  /** @type {(string | {tool: string, input: object})[]} */
  const answers = [];
  const model = createServer(async (request, response) => {
    const asked = await text(request);
    const isWarming = JSON.parse(asked).max_tokens === 1;
    const answer = isWarming ? "{" : answers.shift();
    const content = typeof answer === "string" ? answer : JSON.stringify(answer);
    response.statusCode = answer ? 200 : 400;
    const usage = { prompt_tokens: 1200, completion_tokens: 30 };
    response.end(JSON.stringify({ choices: [{ message: { content } }], usage }));
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (model.address());

  const folder = mkdtempSync(join(tmpdir(), "usher-"));
  const options = ["--json", "--model-url", `http://127.0.0.1:${port}/v1`, "--model-name", "scripted"];
  const door = spawn(process.env.USHER ?? "usher", ["demo", ...options], {
    cwd: folder,
    env: { USER: "you" },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(door, "exit");
  test.after(async () => {
    door.kill();
    await ended;
    model.close();
    rmSync(folder, { recursive: true });
  });
  for await (const line of createInterface(door.stdout)) {
    /** @type {{playground: string, config: string}} */
    const { playground, config } = JSON.parse(line);
    return { link: playground, config: join(folder, config), answers, stop: () => door.kill() };
  }
  throw new Error("the demo did not start");
}
