// Verifies a Slack event, sends it to SQS and acknowledges it, as ingest does.
import http from "node:http";
import { text } from "node:stream/consumers";
import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { App, AwsLambdaReceiver } from "@slack/bolt";

const { AWS_LAMBDA_RUNTIME_API, SLACK_API_URL, SLACK_SIGNING_SECRET = "", USHER_ROUTE_QUEUE } = process.env;

// Ingest does not check the message's digest either.
const sqs = new SQSClient({ md5: false });
const receiver = new AwsLambdaReceiver({ signingSecret: SLACK_SIGNING_SECRET });
// With `authorize`, Bolt does not ask Slack who it is.
const app = new App({
  receiver,
  authorize: async () => ({ botToken: "unused", botId: "B0DOOR", botUserId: "U0DOOR" }),
  clientOptions: { slackApiUrl: SLACK_API_URL },
});
app.event("app_mention", async ({ body }) => {
  await sqs.send(new SendMessageCommand({ QueueUrl: USHER_ROUTE_QUEUE, MessageBody: JSON.stringify(body) }));
});

/**
 * One call of the Runtime API.
 * @param {string} path
 * @param {string} [body]
 * @returns {Promise<http.IncomingMessage>}
 */
function runtime(path, body) {
  const url = `http://${AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation/${path}`;
  return new Promise((resolve, reject) => {
    http.request(url, { method: body ? "POST" : "GET" }, resolve).on("error", reject).end(body);
  });
}

async function serve() {
  const handle = receiver.toHandler();
  for (;;) {
    const invocation = await runtime("next");
    const answer = await handle(JSON.parse(await text(invocation)), {});
    const id = invocation.headers["lambda-runtime-aws-request-id"];
    await text(await runtime(`${id}/response`, JSON.stringify(answer)));
  }
}

serve();
