// Every command and agent, with its class and who may run it.

import { badge, button, find, make } from "./dom.js";

/** An imported catalogue has thousands, and the filter finds the rest. */
const MAX_SHOWN = 60;

/**
 * @param {Setup} setup
 * @param {(name: string) => void} use
 */
export function drawCatalogue(setup, use) {
  const filter = find("filter", HTMLInputElement);
  filter.oninput = () => drawCatalogue(setup, use);
  const words = filter.value.toLowerCase().trim().split(/\s+/);
  const found = setup.catalogue
    .map((entry) => ({ entry, rank: rank(entry, words) }))
    .filter(({ rank }) => rank >= 0)
    .sort((one, other) => one.rank - other.rank);
  const shown = found.slice(0, MAX_SHOWN);
  find("entries", HTMLElement).replaceChildren(...shown.map(({ entry }) => drawEntry(entry, use)));
  const advice = found.length > shown.length ? " The filter finds the rest." : "";
  find("entries-note", HTMLElement).textContent = `Showing ${shown.length} of ${setup.catalogue.length}.${advice}`;
}

/**
 * 0 is the best match, and -1 is none.
 * @param {Entry} entry
 * @param {string[]} words
 */
function rank(entry, words) {
  const [name, wanted] = [entry.name.toLowerCase(), words.join(" ")];
  const hasAll = (/** @type {string} */ text) => words.every((word) => text.includes(word));
  const whole = `${entry.usage} ${entry.description} ${entry.class} ${conditions(entry)}`.toLowerCase();
  return [name === wanted, name.startsWith(wanted), hasAll(name), hasAll(whole)].indexOf(true);
}

/** @param {Entry} entry */
function conditions({ destructive_when, approval }) {
  const destructive = destructive_when && `Destructive when ${destructive_when}.`;
  const count = approval && approval.count > 1 ? `${approval.count} of ` : "";
  const when = approval?.when ? ` when ${approval.when}` : "";
  const approved = approval && `Needs approval by ${count}${approval.by.join(" or ")}${when}.`;
  return [destructive, approved].filter(Boolean).join(" ");
}

/** @param {Grant} grant */
function describe({ role, when, channels }) {
  return [role, when && `when ${when}`, channels && `in ${channels.join(" or ")}`].filter(Boolean).join(" ");
}

/** @param {Entry} entry */
function drawAccess({ allowed, grants }) {
  const own = grants.filter((grant) => grant.held);
  const others = grants.filter((grant) => !grant.held).map(describe);
  const instead = others.length > 0 ? `Other roles: ${others.join("; ")}.` : "";
  if (!allowed) return make("p", "forbidden", `No role of yours allows it here. ${instead}`);
  if (own.length === 0 || own.some((grant) => !grant.when)) return null;
  return make("p", "limited", `You may run it only when ${own.map((grant) => grant.when).join(", or ")}. ${instead}`);
}

/**
 * @param {Entry} entry
 * @param {(name: string) => void} use
 */
function drawEntry(entry, use) {
  const usage = make("code", "", make("b", "", entry.name), entry.usage.slice(entry.name.length));
  const about = make("p", "quiet", `${entry.description} `, make("em", "", conditions(entry)));
  const params = entry.params.map(
    ({ name, about }) => about && make("p", "quiet", make("code", "", name), `: ${about}`),
  );
  const write = Object.assign(
    button("", () => use(entry.name), "Use"),
    { ariaLabel: `Use ${entry.name}` },
  );
  return make("li", "entry", badge(entry.class), make("div", "", usage, about, ...params, drawAccess(entry)), write);
}
