// Writing a message, and what an empty thread proposes.

import { say, showTrouble } from "./api.js";
import { complete } from "./completion.js";
import { button, find, make } from "./dom.js";
import { namesOf } from "./values.js";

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
  /** @type {Outgoing | null} it may have arrived, so sending it again keeps its key */
  let unconfirmed = null;
  /** @type {Completion[]} */
  let completions = [];
  let chosen = 0;
  form.onsubmit = (event) => {
    event.preventDefault();
    const words = text.value.trim();
    if (!words) return;
    const { thread, channel } = view;
    const { person } = view.setup;
    const isRetry = unconfirmed?.text === words && unconfirmed.person === person;
    const key = (isRetry && unconfirmed?.key) || crypto.getRandomValues(new Uint32Array(4)).join("-");
    const message = { key, person, thread, channel, text: words, addressed: mention.checked || thread === null };
    unconfirmed = null;
    compose("");
    sending = sending
      .then(async () => onSent((await say({ ...message, thread: thread ?? view.thread })).thread))
      .catch((error) => {
        unconfirmed = message;
        showTrouble(error);
        compose(text.value || words);
      });
  };
  text.onkeydown = (event) => {
    if (event.shiftKey || event.isComposing) return;
    const [completion, count] = [completions[chosen], completions.length];
    if (event.key === "Enter") form.requestSubmit();
    else if (event.key === "Tab" && completion) compose(completion.text);
    else if (event.key === "ArrowDown" && completion) show(completions, (chosen + 1) % count);
    else if (event.key === "ArrowUp" && completion) show(completions, (chosen + count - 1) % count);
    else if (event.key === "Escape") show([]);
    else return;
    event.preventDefault();
  };
  const show = (/** @type {Completion[]} */ found, position = 0) => {
    [completions, chosen] = [found, position];
    const choices = found.map(({ word, about, text }, at) =>
      button(
        at === chosen ? "chosen" : "",
        () => compose(text),
        make("code", "", word),
        make("span", "quiet", about),
        at === chosen ? make("kbd", "", "Tab") : "",
      ),
    );
    find("completions", HTMLElement).replaceChildren(...choices);
  };
  const propose = () => {
    const asker = { person: view.setup.person, channel: view.channel };
    const { entry, completions } = complete(view.setup.catalogue, text.value, (line, param) =>
      namesOf({ ...asker, line, param }, propose),
    );
    find("hint", HTMLElement).textContent = entry?.usage ?? "";
    show(completions);
  };
  text.oninput = propose;
}

/** @param {View} view */
export function drawComposer({ setup, thread, channel }) {
  const isNew = thread === null;
  const channels = find("channel", HTMLSelectElement);
  channels.replaceChildren(...[...new Set([...setup.channels, channel])].map((name) => new Option(name)));
  Object.assign(channels, { value: channel, disabled: !isNew });
  find("mention-label", HTMLElement).hidden = isNew;
  const opening = setup.model ? "Start a thread with a sentence or a typed line" : "Start a thread with a typed line";
  text.placeholder = isNew ? opening : "Reply in this thread";
  find("welcome-text", HTMLElement).textContent = setup.model
    ? "A model turns your sentence into a command. A read runs at once, and a change waits for your click."
    : "Until there is a model, only typed lines work. A read runs at once, and a change waits for your click.";
  const send = (/** @type {string} */ words) => {
    compose(words);
    form.requestSubmit();
  };
  const suggestions = setup.suggestions.map((words) => button("", () => send(words), words));
  find("suggestions", HTMLElement).replaceChildren(...suggestions);
}
