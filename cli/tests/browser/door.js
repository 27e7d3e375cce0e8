// `usher demo` in a folder of its own, with a model that gives the answers it is told to.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

/**
 * @typedef {object} Demo
 * @property {string[]} [flags] in place of those that name the scripted model
 * @property {Record<string, string>} [programs] shell scripts for the demo's path
 */

/** Holds back whatever waits on it, between `hold` and `release`. */
function gate() {
  let open = Promise.resolve();
  const control = {
    passed: () => open,
    release: () => {},
    hold: () => {
      open = new Promise((resolve) => (control.release = resolve));
    },
  };
  return control;
}

/** @param {import("node:http").Server} server */
async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
}

/**
 * @param {import("node:test").TestContext} test
 * @param {Demo} [demo]
 */
export async function startDoor(test, { flags, programs } = {}) {
  const [slowModel, slowBackend] = [gate(), gate()];
  /** @type {(string | undefined)[]} */
  const calls = [];
  const backend = createServer(async (request, response) => {
    calls.push(request.url);
    await slowBackend.passed();
    response.end("The slow backend has answered.");
  });
  /** @type {(string | {tool: string, input: object})[]} */
  const answers = [];
  const model = createServer(async (request, response) => {
    const asked = await text(request);
    const isWarming = JSON.parse(asked).max_tokens === 1;
    const answer = isWarming ? "{" : answers.shift();
    await slowModel.passed();
    const content = typeof answer === "string" ? answer : JSON.stringify(answer);
    response.statusCode = answer ? 200 : 400;
    const usage = { prompt_tokens: 1200, completion_tokens: 30 };
    response.end(JSON.stringify({ choices: [{ message: { content } }], usage }));
  });
  const [modelUrl, backendUrl] = [await listen(model), await listen(backend)];

  const folder = mkdtempSync(join(tmpdir(), "usher-"));
  for (const [name, script] of Object.entries(programs ?? {})) {
    writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  const options = ["--json", ...(flags ?? ["--model-url", `${modelUrl}/v1`, "--model-name", "scripted"])];
  const door = spawn(process.env.USHER ?? "usher", ["demo", ...options], {
    cwd: folder,
    env: { USER: "you", PATH: `${folder}:/usr/bin:/bin`, XDG_CACHE_HOME: folder },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(door, "exit");
  test.after(async () => {
    slowModel.release();
    slowBackend.release();
    door.kill();
    await ended;
    model.close();
    backend.close();
    rmSync(folder, { recursive: true });
  });
  for await (const line of createInterface(door.stdout)) {
    /** @type {{playground: string, config: string}} */
    const { playground, config } = JSON.parse(line);
    const stop = () => door.kill();
    return { link: playground, config: join(folder, config), answers, slowModel, slowBackend, backendUrl, calls, stop };
  }
  throw new Error("the demo did not start");
}
