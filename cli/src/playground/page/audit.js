// The audit log, a page at a time.

import { getStories, showTrouble } from "./api.js";
import { arrange, badge, find, keeper, make, time } from "./dom.js";
import { drawTrace } from "./trace.js";

const list = find("stories", HTMLElement);
const older = find("older", HTMLButtonElement);
const kept = keeper();

/**
 * @param {Setup} setup
 * @param {string | null} [after] adds the page after this cursor to those that are shown
 */
export async function drawAudit(setup, after = null) {
  const page = await getStories(after).catch(showTrouble);
  if (!page) return;
  const rows = page.stories.map((story) => kept(story.id, story.at, () => drawStory(story, setup)));
  arrange(list, [...new Set([...(after ? list.children : []), ...rows])]);
  find("stories-note", HTMLElement).hidden = list.children.length > 0;
  find("refresh", HTMLElement).onclick = () => drawAudit(setup);
  Object.assign(older, { hidden: !page.next, onclick: () => drawAudit(setup, page.next) });
}

/**
 * @param {Story} story
 * @param {Setup} setup
 */
function drawStory(story, setup) {
  const summary = make(
    "summary",
    "story",
    time(story.at),
    badge(story.outcome ?? "working"),
    story.line ? make("code", "", story.line) : make("span", "", story.text),
    make("span", "quiet", [story.person, story.approver].filter(Boolean).join(", approved by ")),
  );
  const facts = { Request: story.id, Surface: story.surface, Said: story.text, Reply: story.reply };
  const terms = Object.entries(facts).flatMap(([name, text]) => [make("dt", "quiet", name), make("dd", "", text)]);
  const whole = make("div", "exchange", make("dl", "", ...terms), drawTrace(story, setup.budget));
  return make("li", "", make("details", "", summary, whole));
}
