// The loop that Lambda's own Node runtime would run, without its start-up.
import http from "node:http";
import { text } from "node:stream/consumers";

/**
 * One call of the Runtime API.
 * @param {string} path
 * @param {string} [body]
 * @returns {Promise<http.IncomingMessage>}
 */
function call(path, body) {
  const url = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation/${path}`;
  return new Promise((resolve, reject) => {
    http.request(url, { method: body ? "POST" : "GET" }, resolve).on("error", reject).end(body);
  });
}

/**
 * @template Event
 * @param {(event: Event) => Promise<object>} handle
 * @returns {Promise<never>}
 */
export async function serve(handle) {
  for (;;) {
    const invocation = await call("next");
    const answer = await handle(JSON.parse(await text(invocation)));
    const id = invocation.headers["lambda-runtime-aws-request-id"];
    await text(await call(`${id}/response`, JSON.stringify(answer)));
  }
}
