// The real names of the parameter that is being typed. Each list is a read, so it is kept for a while.

import { getNames } from "./api.js";

const KEPT_MS = 10_000;

/** @type {Map<string, string[]>} */
const lists = new Map();

/**
 * Those that are known now. If they have yet to be read, `onRead` is called once they have been.
 * @param {Wanted} wanted
 * @param {() => void} onRead
 */
export function namesOf(wanted, onRead) {
  const key = JSON.stringify(wanted);
  const known = lists.get(key);
  if (known) return known;
  lists.set(key, []);
  // Completion is only a help, and the line itself reports a list that cannot be read.
  getNames(wanted)
    .catch(() => [])
    .then((names) => {
      lists.set(key, names);
      setTimeout(() => lists.delete(key), KEPT_MS);
      onRead();
    });
  return [];
}
