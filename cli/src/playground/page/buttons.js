// A message's buttons. Each press is sent once, and buttons that can no longer work are dead.

import { press, showTrouble } from "./api.js";
import { button, find, make } from "./dom.js";

const dialog = find("confirm", HTMLDialogElement);
/** Time for the door to edit the message or to refuse. After a refusal, someone else may press. */
const REST_MS = 700;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * @param {View} view
 * @param {Post} post
 * @param {Reply} reply
 * @param {string} [answer]
 */
export function drawButtons(view, post, { buttons, parts }, answer) {
  if (!buttons) return null;
  const row = make("div", "buttons");
  const close = (/** @type {string} */ why) => {
    for (const dead of row.querySelectorAll("button")) dead.disabled = true;
    row.append(make("span", "note", why));
  };
  /** @type {string | null} whose press is on its way */
  let presser = null;
  const send = async (/** @type {Button} */ pressed) => {
    if (presser === view.setup.person) return;
    presser = view.setup.person;
    // The button is about to go, and the keyboard's place with it.
    find("text", HTMLElement).focus();
    await press(view, post, pressed).catch(showTrouble);
    setTimeout(() => (presser = null), REST_MS);
  };

  if ("choices" in buttons) {
    const { choices } = buttons.choices;
    row.append(...choices.map((choice) => button("", () => send({ choice }), choice)));
    if (answer !== undefined) close(choices.includes(answer) ? `Answered: ${answer}` : "This question is closed.");
    return row;
  }
  const { labels } = view.setup;
  const run = () => send({ offer: "run" });
  row.append(
    buttons.offer.dangerous
      ? button("danger", () => askOnceMore(labels, row, run), labels.run)
      : button("primary", run, labels.run),
    button("", () => send({ offer: "cancel" }), labels.cancel),
  );
  const timeLeft = expiry(parts) - Date.now();
  if (timeLeft < LONGEST_TIMER_MS) setTimeout(close, timeLeft, "This offer has expired. Ask again.");
  return row;
}

/** @param {Part[]} parts of an offer, whose last note ends with the time when it expires */
function expiry(parts) {
  const spans = parts.flatMap((part) => ("note" in part ? part.note : []));
  return Date.parse(spans.findLast((span) => "time" in span)?.time ?? "");
}

/**
 * The dialog covers the offer, so it repeats all that the offer says.
 * @param {Setup["labels"]} labels
 * @param {HTMLElement} row the offer's buttons
 * @param {() => void} run
 */
function askOnceMore(labels, row, run) {
  const goAhead = () => {
    dialog.close();
    run();
  };
  const goBack = Object.assign(
    button("", () => dialog.close(), labels.confirm_no),
    { autofocus: true },
  );
  const [_question, ...said] = [...(row.parentElement?.children ?? [])].filter((part) => part !== row);
  dialog.replaceChildren(
    Object.assign(make("h2", "", labels.confirm_title), { id: "confirm-title" }),
    make("div", "body", ...said.map((part) => part.cloneNode(true))),
    make("p", "quiet", labels.confirm_text),
    make("div", "buttons", goBack, button("danger", goAhead, labels.run)),
  );
  dialog.showModal();
}
