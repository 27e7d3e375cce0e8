// One message, with its file.

import { drawButtons } from "./buttons.js";
import { button, make, time } from "./dom.js";

/** Long enough for the browser to have begun the download. */
const FILE_LINK_MS = 10_000;

/**
 * @param {View} view
 * @param {Post} post
 * @param {string} [answer] what its asker said next, if it is a question
 */
export function drawPost(view, post, answer) {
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
    reply?.buttons && drawButtons(view, post, reply, answer),
  );
  if (reply?.buttons && "offer" in reply.buttons) {
    body.classList.add("offer");
    body.classList.toggle("dangerous", reply.buttons.offer.dangerous);
  }
  const avatar = Object.assign(make("span", "avatar", said && initial), { ariaHidden: "true" });
  return make("article", said ? "post" : "post door", avatar, heading, body);
}

/** @param {Part} part */
export function drawPart(part) {
  // Its picture is the reply's file.
  if ("chart" in part) return null;
  // A wide table scrolls, and the keyboard must reach whatever scrolls.
  if ("block" in part) return Object.assign(make("pre", "", part.block), { tabIndex: 0 });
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
