// Verifies a Slack event, sends it to SQS and acknowledges it, as ingest does.
import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { App, AwsLambdaReceiver } from "@slack/bolt";
import { serve } from "./runtime.js";

const { SLACK_API_URL, SLACK_SIGNING_SECRET = "", USHER_ROUTE_QUEUE } = process.env;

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

const handle = receiver.toHandler();
serve((/** @type {Parameters<typeof handle>[0]} */ event) => handle(event, {}));
