// Writing a message, and what an empty thread proposes.

import { say, showTrouble } from "./api.js";
import { button, find } from "./dom.js";

const form = find("composer", HTMLFormElement);
const text = find("text", HTMLTextAreaElement);
const mention = find("mention", HTMLInputElement);

/** @param {string} [start] replaces what has been written */
export function compose(start) {
  if (start !== undefined) text.value = start;
  text.dispatchEvent(new Event("input"));
  text.focus();
}

/**
 * @param {View} view
 * @param {(thread: string) => void} onSent
 */
export function startComposer(view, onSent) {
  // One at a time, so that a quick second message finds the thread that the first one began.
  let sending = Promise.resolve();
  form.onsubmit = (event) => {
    event.preventDefault();
    const words = text.value.trim();
    const addressed = mention.checked || view.thread === null;
    if (!words) return;
    compose("");
    sending = sending
      .then(async () => onSent((await say(view, words, addressed)).thread))
      .catch((error) => {
        showTrouble(error);
        compose(text.value || words);
      });
  };
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  text.oninput = () => {
    const typed = text.value.trimStart().toLowerCase();
    const fits = (/** @type {Entry} */ { name }) => name.startsWith(typed) || typed.startsWith(`${name} `);
    find("hint", HTMLElement).textContent = (typed.length > 1 && view.setup.catalogue.find(fits)?.usage) || "";
  };
}

/** @param {View} view */
export function drawComposer({ setup, thread, channel }) {
  const isNew = thread === null;
  const channels = find("channel", HTMLSelectElement);
  channels.replaceChildren(...[...new Set([...setup.channels, channel])].map((name) => new Option(name)));
  Object.assign(channels, { value: channel, disabled: !isNew });
  find("mention-label", HTMLElement).hidden = isNew;
  text.placeholder = isNew ? "Start a thread with a sentence or a typed line" : "Reply in this thread";
  find("welcome-text", HTMLElement).textContent = setup.model
    ? "A model binds your sentence to one command. Code alone decides whether it runs, waits for a click or is refused."
    : "No model is configured, so only typed lines work. Code decides whether one runs, waits for a click or is refused.";
  const send = (/** @type {string} */ words) => {
    compose(words);
    form.requestSubmit();
  };
  const suggestions = setup.suggestions.map((words) => button("", () => send(words), words));
  find("suggestions", HTMLElement).replaceChildren(...suggestions);
}
