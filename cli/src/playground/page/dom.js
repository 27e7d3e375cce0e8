// Building the page. A string only ever becomes a text node.

const HOUR = new Intl.DateTimeFormat([], { timeStyle: "short" });
const DAY_AND_HOUR = new Intl.DateTimeFormat([], { timeStyle: "short", dateStyle: "medium" });
const TO_THE_SECOND = new Intl.DateTimeFormat([], { timeStyle: "long", dateStyle: "medium" });

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string | false | null | undefined)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {...(Node | string)} children
 */
export function button(className, onClick, ...children) {
  // The second half of a double click is no press of its own, whatever has come to lie under the pointer.
  const onclick = (/** @type {MouseEvent} */ event) => void (event.detail > 1 || onClick());
  return Object.assign(make("button", className, ...children), { type: "button", onclick });
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`the page has no ${id}`);
}

/**
 * Gives `parent` these children. One that stays is not moved, so it keeps its focus and selection.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** Remembers an element for each key, and builds it again only when its version changes. */
export function keeper() {
  /** @type {Map<string, {version: unknown, element: HTMLElement}>} */
  const kept = new Map();
  return (/** @type {string} */ key, /** @type {unknown} */ version, /** @type {() => HTMLElement} */ build) => {
    const known = kept.get(key);
    if (known && known.version === version) return known.element;
    const element = build();
    kept.set(key, { version, element });
    return element;
  };
}

/** @param {string} word a class or an outcome, which also picks the colour */
export function badge(word) {
  return make("span", `badge is-${word}`, word.replaceAll("_", " "));
}

/** @param {string} timestamp */
export function time(timestamp) {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = (isToday ? HOUR : DAY_AND_HOUR).format(date);
  return Object.assign(make("time", "", text), { dateTime: date.toISOString(), title: TO_THE_SECOND.format(date) });
}
