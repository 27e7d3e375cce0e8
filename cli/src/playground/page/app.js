// The page's state, and keeping it in step with the door.

import { fireAlert, getNews, getSetup, showTrouble } from "./api.js";
import { refreshAudit, startAudit } from "./audit.js";
import { drawCatalogue } from "./catalogue.js";
import { compose, drawComposer, startComposer } from "./composer.js";
import { find, make } from "./dom.js";
import { refreshGuards, startGuards } from "./guards.js";
import { drawModel } from "./model.js";
import { drawThread, drawThreads, scrollToEnd } from "./thread.js";

const TABS = ["chat", "catalogue", "guards", "audit"];
const RETRY_MS = 2000;

const person = find("person", HTMLSelectElement);
const channel = find("channel", HTMLSelectElement);
const first = await getSetup({ person: sessionStorage.getItem("person") });
/** @type {View} */
const view = { setup: first, posts: new Map(), thread: null, channel: first.channels[0] ?? "" };
let following = new AbortController();
/** @type {Set<string> | null} the threads that there were when an alert was fired, until its own has come */
let beforeAlert = null;

const currentTab = () => TABS.find((tab) => location.hash === `#${tab}`) ?? "chat";

function drawTab() {
  for (const tab of TABS) find(`${tab}-view`, HTMLElement).hidden = tab !== currentTab();
  for (const link of find("views", HTMLElement).querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${currentTab()}` ? "page" : null;
  }
  if (currentTab() === "audit") refreshAudit();
  if (currentTab() === "catalogue") drawCatalogue(view.setup, (name) => goToComposer(`${name} `));
  if (currentTab() === "chat") scrollToEnd();
}

/** @param {string} [start] */
function goToComposer(start) {
  location.hash = "chat";
  drawTab();
  compose(start);
}

function drawSetup() {
  const { people, model, notices } = view.setup;
  const options = people.map(({ id, roles }) => new Option(`${id} (${roles.join(", ") || "no role"})`, id));
  person.replaceChildren(...options);
  person.value = view.setup.person;
  find("model", HTMLElement).textContent = `Model: ${model ?? "none"}`;
  find("fire-alert", HTMLElement).hidden = !view.setup.has_alert;
  const banner = find("notices", HTMLElement);
  const isBroken = notices.some((notice) => notice.severity === "error");
  banner.classList.toggle("error", isBroken);
  banner.replaceChildren(
    ...(isBroken ? [make("b", "", "The configuration has errors, so the last good one is still in use.")] : []),
    ...notices.map((notice) => make("p", "", notice.text)),
  );
  if (currentTab() === "catalogue") drawTab();
  drawModel(view.setup.preparation);
  drawComposer(view);
}

function drawChat() {
  drawThreads(view, (thread, where) => {
    open(thread, where);
    compose();
  });
  drawThread(view);
}

/**
 * @param {string | null} thread
 * @param {string} where its channel, on which the roles depend
 */
function open(thread, where) {
  const hasMoved = where !== view.channel;
  Object.assign(view, { thread, channel: where });
  sessionStorage.setItem("thread", thread ?? "");
  drawComposer(view);
  drawChat();
  scrollToEnd(true);
  if (hasMoved) follow();
}

function startThread() {
  open(null, view.setup.channels.includes(view.channel) ? view.channel : (view.setup.channels[0] ?? ""));
  goToComposer();
}

let isCutOff = false;

/** Starts again from nothing, because what is private to one person must not stay for the next. */
async function follow() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  try {
    view.setup = await getSetup({ person: view.setup.person, channel: view.channel }, signal);
    drawSetup();
    // Any other trouble, such as a message that was not sent, is still true.
    if (isCutOff) showTrouble(null);
    isCutOff = false;
    for (let revision; ; ) {
      const news = await getNews({ person: view.setup.person, revision, setup: view.setup.revision }, signal);
      if (news.setup !== view.setup.revision) return void follow();
      if (revision === undefined) view.posts.clear();
      for (const post of news.posts) view.posts.set(post.id, post);
      revision = news.revision;
      const before = sessionStorage.getItem("thread");
      const reopened = view.thread === null && news.posts.find((post) => post.place.thread === before);
      const alert = news.posts.find((post) => beforeAlert?.has(post.place.thread) === false);
      if (alert) beforeAlert = null;
      const opened = alert ?? reopened;
      if (opened) open(opened.place.thread, opened.place.channel);
      else drawChat();
      refreshGuards();
      if (currentTab() === "audit" && news.posts.length > 0) refreshAudit();
    }
  } catch (error) {
    if (signal.aborted) return;
    isCutOff = true;
    showTrouble(error);
    setTimeout(() => signal.aborted || follow(), RETRY_MS);
  }
}

person.onchange = () => {
  view.setup.person = person.value;
  sessionStorage.setItem("person", person.value);
  follow();
};
channel.onchange = () => open(null, channel.value);
find("new-thread", HTMLElement).onclick = startThread;
find("fire-alert", HTMLElement).onclick = () => {
  beforeAlert = new Set([...view.posts.values()].map((post) => post.place.thread));
  fireAlert().catch(showTrouble);
};
addEventListener("hashchange", drawTab);
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLTextAreaElement || event.target instanceof HTMLInputElement;
  if (event.altKey && event.code === "KeyN") startThread();
  else if (event.altKey && event.code === "KeyP") person.focus();
  else if (event.key === "/" && !isTyping) goToComposer();
  else return;
  event.preventDefault();
});

startComposer(view, (thread) => open(thread, view.channel));
startAudit(view.setup);
startGuards(goToComposer);
drawSetup();
drawTab();
compose();
follow();
