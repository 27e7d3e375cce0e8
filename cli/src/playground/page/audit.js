// The audit log, a page at a time. New requests join at the top, and what is open stays open.

import { getStories, getStory, showTrouble } from "./api.js";
import { arrange, badge, find, make, time } from "./dom.js";
import { drawTrace } from "./trace.js";

const list = find("stories", HTMLElement);
const note = find("stories-note", HTMLElement);
const older = find("older", HTMLButtonElement);
const form = find("search", HTMLFormElement);

/** @type {Map<string, {story: Story, item: HTMLElement, details: HTMLDetailsElement}>} */
const rows = new Map();
/** @type {Record<string, string>} */
let filters = {};
/** @type {string | null | undefined} where older requests begin: null past the oldest, undefined before the first page */
let cursor;
let search = new AbortController();
/** One request at a time, so that no answer overtakes a newer one. */
let loading = Promise.resolve();
let isRefreshDue = false;

/** @param {Setup} setup */
export function startAudit({ outcomes }) {
  find("outcome", HTMLSelectElement).append(...outcomes.map((name) => new Option(name.replaceAll("_", " "), name)));
  form.onchange = form.onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const given = [...new FormData(form)].map(([name, value]) => [name, `${value}`.trim()]);
    filters = Object.fromEntries(given.filter(([, value]) => value));
    search.abort();
    search = new AbortController();
    cursor = undefined;
    rows.clear();
    list.replaceChildren();
    inTurn(loadOlder);
  };
  older.onclick = () => inTurn(loadOlder);
  find("refresh", HTMLElement).onclick = refreshAudit;
}

export function refreshAudit() {
  if (isRefreshDue) return;
  isRefreshDue = true;
  loading = loading.then(() => {
    isRefreshDue = false;
  });
  inTurn((signal) => (cursor === undefined ? loadOlder(signal) : loadNewer(signal)));
}

/** @param {(signal: AbortSignal) => Promise<void>} load */
function inTurn(load) {
  const { signal } = search;
  loading = loading.then(() => load(signal)).catch((error) => void (signal.aborted || showTrouble(error)));
}

/** @param {AbortSignal} signal */
async function loadOlder(signal) {
  const before = rows.size;
  note.textContent = "Searching…";
  while (cursor !== null && rows.size === before) {
    const page = await getStories({ ...filters, after: cursor ?? null }, signal);
    cursor = page.next;
    show(page.stories);
    if (page.read_to) note.replaceChildren("Searching… back to ", time(page.read_to));
  }
  older.hidden = !cursor;
  const none = Object.keys(filters).length > 0 ? "No request matches." : "Nothing has been recorded yet.";
  note.textContent = rows.size > 0 ? "" : none;
}

/** @param {AbortSignal} signal */
async function loadNewer(signal) {
  const since = rows.get(list.firstElementChild?.id ?? "")?.story.at ?? filters.since ?? null;
  /** @type {string | null} */
  let after = null;
  do {
    const page = await getStories({ ...filters, since, after }, signal);
    show(page.stories);
    after = page.next;
  } while (after);
  // A refused click changes a trace, and not its place in the log.
  const stories = await Promise.all([...rows].filter(([, row]) => row.details.open).map(([id]) => getStory(id)));
  signal.throwIfAborted();
  show(stories.filter((story) => story !== null));
  if (rows.size > 0) note.textContent = "";
}

/** @param {Story[]} stories */
function show(stories) {
  for (const story of stories) {
    const known = rows.get(story.id);
    if (known && JSON.stringify(known.story) === JSON.stringify(story)) continue;
    const details = known?.details ?? make("details", "");
    const item = known?.item ?? Object.assign(make("li", "", details), { id: story.id });
    details.replaceChildren(drawSummary(story), ...(details.open ? [drawWhole(story)] : []));
    details.ontoggle = () => {
      if (details.open && details.children.length === 1) details.append(drawWhole(story));
      if (details.open) refreshAudit();
    };
    rows.set(story.id, { story, item, details });
  }
  const newestFirst = [...rows.values()].sort((one, other) => Date.parse(other.story.at) - Date.parse(one.story.at));
  arrange(
    list,
    newestFirst.map((row) => row.item),
  );
}

/** @param {Story} story */
function drawSummary(story) {
  return make(
    "summary",
    "story",
    time(story.at),
    badge(story.outcome ?? "working"),
    story.line ? make("code", "", story.line) : make("span", "", story.text),
    make("span", "quiet", [story.person, story.approver].filter(Boolean).join(", approved by ")),
  );
}

/** @param {Story} story */
function drawWhole(story) {
  const facts = { Request: story.id, Surface: story.surface, Said: story.text, Reply: story.reply };
  const terms = Object.entries(facts).flatMap(([name, text]) => [make("dt", "quiet", name), make("dd", "", text)]);
  return make("div", "exchange", make("dl", "", ...terms), drawTrace(story));
}
