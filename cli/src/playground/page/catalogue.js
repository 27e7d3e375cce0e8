// Every command and agent, with its class.

import { badge, button, find, make } from "./dom.js";

/** An imported catalogue has thousands, and the filter finds the rest. */
const MAX_SHOWN = 200;

/**
 * @param {Setup} setup
 * @param {(name: string) => void} use
 */
export function drawCatalogue(setup, use) {
  const filter = find("filter", HTMLInputElement);
  filter.oninput = () => drawCatalogue(setup, use);
  const words = filter.value.toLowerCase().split(/\s+/);
  const found = setup.catalogue.filter((entry) => {
    const text = `${entry.usage} ${entry.description} ${entry.class} ${conditions(entry)}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const shown = found.slice(0, MAX_SHOWN);
  find("entries", HTMLElement).replaceChildren(...shown.map((entry) => drawEntry(entry, use)));
  find("entries-note", HTMLElement).textContent = `Showing ${shown.length} of ${setup.catalogue.length}.`;
}

/** @param {Entry} entry */
function conditions({ destructive_when, approval }) {
  const destructive = destructive_when && `Destructive when ${destructive_when}.`;
  const when = approval?.when ? ` when ${approval.when}` : "";
  return [destructive, approval && `Needs approval by ${approval.by.join(" or ")}${when}.`].filter(Boolean).join(" ");
}

/**
 * @param {Entry} entry
 * @param {(name: string) => void} use
 */
function drawEntry(entry, use) {
  const usage = make("code", "", make("b", "", entry.name), entry.usage.slice(entry.name.length));
  const about = make("p", "quiet", `${entry.description} `, make("em", "", conditions(entry)));
  const write = Object.assign(
    button("", () => use(entry.name), "Use"),
    { ariaLabel: `Use ${entry.name}` },
  );
  const action = make("div", "", !entry.allowed && make("small", "quiet", "no role of yours allows it"), write);
  return make("li", "entry", badge(entry.class), make("div", "", usage, about), action);
}
