// How a request was decided, from its story in the log.

import { badge, make } from "./dom.js";

/**
 * @param {Story} story
 * @param {Setup["budget"]} budget
 * @param {number} [answeredInMs]
 */
export function drawTrace(story, budget, answeredInMs) {
  const heading = make(
    "header",
    "",
    badge(story.outcome ?? "working"),
    story.class && badge(story.class),
    answeredInMs !== undefined && make("span", "figure", duration(answeredInMs)),
  );
  const steps = make("ol", "", ...deliberation(story), ...conclusion(story));
  return make("div", "trace", heading, steps, make("footer", "", spending(story.attempts, budget)));
}

/**
 * @param {boolean} isGood
 * @param {string} name
 * @param {...(Node | string | false | null | undefined)} content
 */
function step(isGood, name, ...content) {
  return make("li", isGood ? "" : "bad", make("b", "", name), make("div", "", ...content));
}

/**
 * A line that opens onto the whole text.
 * @param {string} summary
 * @param {string} whole
 */
function folded(summary, whole) {
  return make("details", "", make("summary", "", summary), make("pre", "", whole || "(nothing)"));
}

/** @param {Story} story */
function deliberation({ attempts, lookups, verdicts, floors }) {
  const unplaced = [...verdicts];
  const calls = attempts.map(({ caller, answer, fault, usage, latency_ms }) => {
    // Each accepted answer of the verifier is one verdict.
    const verdict = caller === "verifier" && !fault ? unplaced.shift() : undefined;
    const finding = verdict && `${verdict.agrees ? "Agrees" : "Disagrees"}: ${verdict.reason}`;
    const cost = `${duration(latency_ms)}, ${count(usage.input, "token")} in, ${usage.output} out`;
    return step(!fault && verdict?.agrees !== false, caller, fault ?? finding, folded(cost, answer));
  });
  return [
    ...calls,
    ...lookups.map(({ command, ok, text }) => step(ok, "lookup", folded(command, text))),
    ...floors.map(({ caller, reason }) => step(false, "floor", `${caller}: ${reason}`)),
  ];
}

/** @param {Story} story */
function conclusion(story) {
  const { decision, click, role, approver } = story;
  const what = story.line ?? decision?.command;
  return [
    decision && step(true, decision.how ?? "decision", what ? make("code", "", what) : decision.kind),
    ...story.rebuffed.map((person) => step(false, "click", `by ${person}, to no effect`)),
    click && step(true, "click", `${click.verb}, by ${click.by}`),
    role && step(true, "role", role, approver && `, approved as ${story.approver_role}`),
  ];
}

/**
 * @param {Attempt[]} attempts
 * @param {Setup["budget"]} budget
 */
function spending(attempts, { reads, repairs }) {
  if (attempts.length === 0) return "No model call.";
  const total = (/** @type {keyof Attempt["usage"]} */ kind) =>
    attempts.reduce((sum, attempt) => sum + attempt.usage[kind], 0);
  const tokens = `${count(total("input") + total("output"), "token")}, ${total("cached").toLocaleString()} cached.`;
  // The other callers have budgets of their own.
  const last = attempts.findLast(({ caller }) => caller === "operator" || caller === "verifier");
  return last ? `${tokens} Left: ${last.reads_left}/${reads} reads, ${last.repairs_left}/${repairs} repairs.` : tokens;
}

/** @type {(amount: number, thing: string) => string} */
const count = (amount, thing) => `${amount.toLocaleString()} ${thing}${amount === 1 ? "" : "s"}`;

/** @type {(ms: number) => string} */
const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);
