// How a request was decided, from its story in the log.

import { badge, make } from "./dom.js";

/**
 * @param {Story} story
 * @param {number} [answeredInMs]
 */
export function drawTrace(story, answeredInMs) {
  const heading = make(
    "header",
    "",
    badge(story.outcome ?? "working"),
    story.class && badge(story.class),
    answeredInMs !== undefined && make("span", "figure", duration(answeredInMs)),
  );
  const events = make("ol", "", ...story.events.map(drawEvent));
  const lookups = story.lookups.map(({ command, text }) => folded(`What ${command} answered`, text));
  return make("div", "trace", heading, events, ...lookups, make("footer", "", spending(story.attempts)));
}

/** @param {StoryEvent} event */
function drawEvent({ text, is_setback, attempt }) {
  const answer = attempt && folded(`Its answer, after ${duration(attempt.latency_ms)}`, attempt.answer);
  return make("li", is_setback ? "bad" : "", text, answer);
}

/**
 * A line that opens onto the whole text.
 * @param {string} summary
 * @param {string} whole
 */
function folded(summary, whole) {
  return make("details", "", make("summary", "", summary), make("pre", "", whole || "(nothing)"));
}

/** @param {Attempt[]} attempts */
function spending(attempts) {
  if (attempts.length === 0) return "No model call.";
  const total = (/** @type {keyof Attempt["usage"]} */ kind) =>
    attempts.reduce((sum, attempt) => sum + attempt.usage[kind], 0);
  const tokens = count(total("input") + total("output"), "token");
  return `${count(attempts.length, "model call")}, ${tokens}, ${total("cached").toLocaleString()} cached.`;
}

/** @type {(amount: number, thing: string) => string} */
const count = (amount, thing) => `${amount.toLocaleString()} ${thing}${amount === 1 ? "" : "s"}`;

/** @type {(ms: number) => string} */
const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);
