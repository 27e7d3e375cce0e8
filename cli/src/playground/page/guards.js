// The locks, freezes and temporary roles. The tab counts those that hold.

import { getGuards } from "./api.js";
import { badge, button, find, make } from "./dom.js";
import { drawPart } from "./post.js";

/** Slack and the clock change them too, and neither tells the page. */
const LOOK_AGAIN_MS = 3000;
const KINDS = /** @type {const} */ ([
  { kind: "locks", title: "Locks", none: "No lock is held.", begin: "Take a lock", line: "lock take " },
  { kind: "freezes", title: "Freezes", none: "There is no freeze.", begin: "Start a freeze", line: "freeze start " },
  {
    kind: "roles",
    title: "Temporary roles",
    none: "Nobody holds one.",
    begin: "Ask for a role",
    line: "access request ",
  },
]);

let drawn = "";
/** One request at a time, so that no answer overtakes a newer one. */
let loading = Promise.resolve();
let isDue = false;
/** @type {(line: string) => void} */
let write;

/** @param {(line: string) => void} onWrite puts a line in the composer */
export function startGuards(onWrite) {
  write = onWrite;
  setInterval(() => document.hidden || refreshGuards(), LOOK_AGAIN_MS);
}

export function refreshGuards() {
  if (isDue) return;
  isDue = true;
  loading = loading.then(() => {
    isDue = false;
    // The chat's own connection reports a door that does not answer.
    return getGuards().then(draw, () => {});
  });
}

/** @param {Guards} guards */
function draw(guards) {
  if (JSON.stringify(guards) === drawn) return;
  drawn = JSON.stringify(guards);
  const holding = Object.values(guards).flatMap((rows) => rows?.filter((row) => row.holds) ?? []);
  Object.assign(find("guard-count", HTMLElement), { textContent: holding.length, hidden: holding.length === 0 });
  const sections = KINDS.flatMap(({ kind, title, none, begin, line }) => {
    const rows = guards[kind];
    if (!rows) return [];
    const start = button("", () => write(line), begin);
    const list = rows.length > 0 ? rows.map(drawRow) : [make("li", "entry-none quiet", none)];
    return [make("header", "", make("h3", "", title), start), make("ul", "rows", ...list)];
  });
  const unused = make("p", "quiet", "This configuration has no locks, freezes or temporary roles.");
  find("guard-lists", HTMLElement).replaceChildren(...(sections.length > 0 ? sections : [unused]));
}

/** @param {Guard} guard */
function drawRow({ holds, about, ending }) {
  const end =
    ending &&
    Object.assign(
      button("", () => write(ending), "End"),
      { ariaLabel: `End with ${ending}` },
    );
  return make("li", "entry", badge(holds ? "active" : "inactive"), make("div", "", ...about.parts.map(drawPart)), end);
}
