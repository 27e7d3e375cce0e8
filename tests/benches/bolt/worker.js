// The rest of a bot that a team might write by hand: one tool call, one audit write and a reply.
// It checks neither who is asking nor what the model chose, and a job that comes twice runs twice.
import { DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { serve } from "./runtime.js";

const { BACKEND_URL, MODEL_URL, SLACK_API_URL, SLACK_BOT_TOKEN, USHER_LOG_TABLE } = process.env;

const store = new DynamoDBClient();
const tool = {
  name: "deploy_status",
  description: "Show the version of a service that runs in each environment.",
  parameters: { type: "object", properties: { service: { type: "string" } }, required: ["service"] },
};

/**
 * @param {string} url
 * @param {object} body
 * @param {Record<string, string>} [headers]
 * @returns {Promise<string>}
 */
async function post(url, body, headers) {
  const init = { method: "POST", headers: { "content-type": "application/json", ...headers } };
  return (await fetch(url, { ...init, body: JSON.stringify(body) })).text();
}

/**
 * @param {string} text
 * @returns {Promise<string>} The service that the model chose.
 */
async function choose(text) {
  const messages = [{ role: "user", content: `Request: ${text}` }];
  const request = { model: "scripted", messages, tools: [{ type: "function", function: tool }] };
  const { choices } = JSON.parse(await post(`${MODEL_URL}/chat/completions`, request));
  return JSON.parse(choices[0].message.tool_calls[0].function.arguments).service;
}

serve(async (/** @type {{Records: {body: string}[]}} */ { Records }) => {
  for (const { body } of Records) {
    const { user, channel, ts, text } = JSON.parse(body).event;
    const service = await choose(text);
    const entry = { pk: { S: `${channel} ${ts}` }, sk: { S: tool.name }, user: { S: user }, service: { S: service } };
    await store.send(new PutItemCommand({ TableName: USHER_LOG_TABLE, Item: entry }));
    const result = await fetch(`${BACKEND_URL}/services/${encodeURIComponent(service)}/deploys`);
    const blocks = [{ type: "section", text: { type: "plain_text", text: await result.text() } }];
    const reply = { channel, thread_ts: ts, text: service, blocks, unfurl_links: false, unfurl_media: false };
    await post(`${SLACK_API_URL}chat.postMessage`, reply, { authorization: `Bearer ${SLACK_BOT_TOKEN}` });
  }
  return {};
});
