// The list of threads, and the open one: each request with its replies, and its trace beside them.

import { getStory } from "./api.js";
import { arrange, button, find, keeper, make } from "./dom.js";
import { drawPost } from "./post.js";
import { drawTrace } from "./trace.js";

const scroller = find("scroller", HTMLElement);
/** While the door works, its attempts reach the log and no message changes. */
const LOOK_AGAIN_MS = 1000;
/** This near the end, the reader is following the thread. */
const NEAR_END_PX = 80;
/** Each fetches its trace, so a long thread shows its end first. */
const EXCHANGES_AT_ONCE = 20;

const kept = keeper();
/** @type {Map<string, string>} for each request, what its trace was last fetched for */
const traced = new Map();
/** @type {Map<string | null, number>} for each thread, how many exchanges were asked for */
const shownOf = new Map();
let isFollowing = true;

scroller.addEventListener("scroll", () => {
  isFollowing = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
});
// The window, a banner and the list of completions all take room from the thread.
new ResizeObserver(() => scrollToEnd()).observe(scroller);

/** @param {boolean} [always] even if the reader has scrolled back */
export function scrollToEnd(always) {
  isFollowing ||= Boolean(always);
  if (isFollowing) scroller.scrollTop = scroller.scrollHeight;
}

/**
 * @param {View} view
 * @param {(thread: string, channel: string) => void} open
 */
export function drawThreads(view, open) {
  /** @type {Map<string, Post>} */
  const openers = new Map();
  for (const post of view.posts.values()) if (!openers.has(post.place.thread)) openers.set(post.place.thread, post);
  const items = [...openers.values()].reverse().map(({ said, reply, request, place: { thread, channel } }) => {
    const title = said?.text ?? (reply && !request ? firstLine(reply) : "An earlier thread");
    const label = () => [make("span", "", title), make("small", "quiet", channel)];
    const link = () => button("", () => open(thread, channel), ...label());
    const item = kept(`thread ${thread} ${title}`, 0, () => make("li", "", link()));
    item.firstElementChild?.setAttribute("aria-current", `${thread === view.thread}`);
    return item;
  });
  arrange(find("threads", HTMLElement), items);
}

/** @param {Reply} reply of a thread that the door itself began */
function firstLine({ parts: [part] }) {
  const spans = part && "text" in part ? part.text : [];
  return spans.flatMap((span) => Object.values(span)).join("");
}

/** @param {View} view */
export function drawThread(view) {
  const posts = [...view.posts.values()].filter((post) => post.place.thread === view.thread);
  /** @type {Map<string, [Post, ...Post[]]>} a reply goes under its own request, however late it comes */
  const exchanges = new Map();
  for (const post of posts) {
    const key = post.request ?? post.id;
    const exchange = exchanges.get(key);
    if (exchange) exchange.push(post);
    else exchanges.set(key, [post]);
  }
  const all = [...exchanges.values()];
  const shown = all.slice(-(shownOf.get(view.thread) ?? EXCHANGES_AT_ONCE));
  const showMore = () => {
    shownOf.set(view.thread, shown.length + EXCHANGES_AT_ONCE);
    drawThread(view);
  };
  Object.assign(find("earlier", HTMLElement), { hidden: shown.length === all.length, onclick: showMore });
  arrange(
    find("exchanges", HTMLElement),
    shown.map((exchange) => drawExchange(view, exchange, posts)),
  );
  find("welcome", HTMLElement).hidden = view.thread !== null;
  scrollToEnd();
}

/**
 * @param {View} view
 * @param {[Post, ...Post[]]} exchange
 * @param {Post[]} thread
 */
function drawExchange(view, exchange, thread) {
  const [first] = exchange;
  const column = kept(`posts ${first.id}`, 0, () => make("div", "posts"));
  const aside = kept(`trace ${first.id}`, 0, () =>
    Object.assign(make("div", ""), { role: "group", ariaLabel: "Trace", ariaLive: "off" }),
  );
  const drawn = exchange.map((post) => {
    const answer = answerTo(post, first, thread);
    return kept(post.id, post.said ? 0 : `${post.revision} ${answer}`, () => drawPost(view, post, answer));
  });
  const isNewReply = column.isConnected && !drawn.at(-1)?.isConnected && exchange.at(-1)?.only_for;
  const working = () => kept(`working ${first.id}`, 0, () => make("p", "working quiet", "Usher is working"));
  arrange(column, first.pending && exchange.length === 1 ? [...drawn, working()] : drawn);
  // The reason for a refused press lies under its offer, which may be at the edge of the screen.
  if (isNewReply && !isFollowing) drawn.at(-1)?.scrollIntoView({ block: "nearest" });
  if (first.said && first.request) refreshTrace(first.request, exchange, aside);
  return kept(`exchange ${first.id}`, 0, () => make("section", "exchange", column, aside));
}

/**
 * What the asker said next, which answers or closes a question. Undo and Stop are no question, and stay.
 * @param {Post} post
 * @param {Post} request
 * @param {Post[]} thread
 */
function answerTo({ reply }, request, thread) {
  const isQuestion = reply?.buttons && "choices" in reply.buttons && reply.buttons.choices.question === request.request;
  if (!isQuestion) return undefined;
  const later = thread.slice(thread.findIndex((post) => post.reply === reply));
  return later.find(({ said }) => said && said.by === request.said?.by)?.said?.text;
}

/**
 * @param {string} request
 * @param {Post[]} posts the message that made it, and those that answer it
 * @param {HTMLElement} aside
 */
async function refreshTrace(request, posts, aside) {
  const version = posts.map((post) => post.revision).join();
  if (traced.get(request) === version) return;
  traced.set(request, version);
  const [asked, answered] = posts;
  const tookMs = asked && answered && Date.parse(answered.at) - Date.parse(asked.at);
  let shown = "";
  do {
    const story = await getStory(request).catch(() => undefined);
    if (traced.get(request) !== version) return;
    if (story === undefined) return void traced.delete(request);
    if (story && JSON.stringify(story) !== shown) aside.replaceChildren(drawTrace(story, tookMs));
    if (!story && !asked?.pending) aside.replaceChildren(make("p", "trace quiet", "Not for Usher, and not stored."));
    shown = JSON.stringify(story);
    scrollToEnd();
  } while (asked?.pending && (await new Promise((resolve) => setTimeout(resolve, LOOK_AGAIN_MS, true))));
}
