// One message, with its buttons and its file.

import { press, showTrouble } from "./api.js";
import { button, find, make, time } from "./dom.js";

const dialog = find("confirm", HTMLDialogElement);
/** Long enough for the browser to have begun the download. */
const FILE_LINK_MS = 10_000;

/**
 * @param {View} view
 * @param {Post} post
 */
export function drawPost(view, post) {
  const { said, reply } = post;
  const name = said?.by ?? "Usher";
  const initial = [...name.slice(name.indexOf(":") + 1)][0];
  const heading = make(
    "header",
    "",
    make("b", "", name),
    time(post.at),
    post.only_for && make("span", "badge", "only you can see this"),
  );
  const body = make(
    "div",
    "body",
    said && make("p", "", said.addressed && make("span", "mention", "@Usher"), said.text),
    ...(reply?.parts ?? []).map(drawPart),
    reply?.file && drawFile(reply.file),
    reply?.buttons && make("div", "buttons", ...drawButtons(view, post, reply.buttons)),
  );
  if (reply?.buttons && "offer" in reply.buttons) {
    body.classList.add("offer");
    body.classList.toggle("dangerous", reply.buttons.offer.dangerous);
  }
  const avatar = Object.assign(make("span", "avatar", said && initial), { ariaHidden: "true" });
  return make("article", said ? "post" : "post door", avatar, heading, body);
}

/** @param {Part} part */
function drawPart(part) {
  // Its picture is the reply's file.
  if ("chart" in part) return null;
  if ("block" in part) return make("pre", "", part.block);
  return "note" in part ? make("p", "note", ...part.note.map(drawSpan)) : make("p", "", ...part.text.map(drawSpan));
}

/** @param {Span} span */
function drawSpan(span) {
  if ("text" in span) return span.text;
  if ("code" in span) return make("code", "", span.code);
  if ("link" in span) return Object.assign(make("a", "", span.link), { href: span.link, target: "_blank" });
  if ("time" in span) return time(span.time);
  return "person" in span ? make("b", "", span.person) : make("span", "mention", span.notify);
}

/** @param {Attachment} file */
function drawFile(file) {
  const { name, media_type } = file;
  const download = () => {
    const content = "base64" in file ? Uint8Array.from(atob(file.base64), (byte) => byte.charCodeAt(0)) : file.content;
    const href = URL.createObjectURL(new Blob([content], { type: media_type }));
    Object.assign(make("a", ""), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), FILE_LINK_MS);
  };
  const picture =
    "base64" in file &&
    media_type.startsWith("image/") &&
    Object.assign(make("img", ""), { src: `data:${media_type};base64,${file.base64}`, alt: name });
  return make("div", "file", picture, button("", download, `Download ${name}`));
}

/**
 * @param {View} view
 * @param {Post} post
 * @param {Buttons} buttons
 */
function drawButtons(view, post, buttons) {
  const send = (/** @type {Button} */ pressed) => {
    // The button is about to go, and the keyboard's place with it.
    find("text", HTMLElement).focus();
    press(view, post, pressed).catch(showTrouble);
  };
  if ("choices" in buttons) {
    return buttons.choices.choices.map((choice) => button("", () => send({ choice }), choice));
  }
  const { labels } = view.setup;
  const run = () => send({ offer: "run" });
  return [
    buttons.offer.dangerous
      ? button("danger", () => askOnceMore(labels, buttons.offer.terms.line, run), labels.run)
      : button("primary", run, labels.run),
    button("", () => send({ offer: "cancel" }), labels.cancel),
  ];
}

/**
 * @param {Setup["labels"]} labels
 * @param {string} line
 * @param {() => void} run
 */
function askOnceMore(labels, line, run) {
  const goAhead = () => {
    dialog.close();
    run();
  };
  const goBack = Object.assign(
    button("", () => dialog.close(), labels.confirm_no),
    { autofocus: true },
  );
  dialog.replaceChildren(
    Object.assign(make("h2", "", labels.confirm_title), { id: "confirm-title" }),
    make("pre", "", line),
    make("p", "quiet", labels.confirm_text),
    make("div", "buttons", goBack, button("danger", goAhead, labels.run)),
  );
  dialog.showModal();
}
