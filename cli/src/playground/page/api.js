// Calls to the door, under the launch token.

import { find } from "./dom.js";

const token = new URLSearchParams(location.search).get("token");
const trouble = find("trouble", HTMLElement);

class Restarted extends Error {
  message = "Usher has restarted, and this page's link has ended. Open the new link in your terminal.";
}

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`playground/${path}`, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Error("Usher does not answer; is it still running?");
  });
  if (response.status === 401) throw new Restarted();
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
}

/**
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} query
 * @param {AbortSignal} [signal]
 */
function get(path, query, signal) {
  const given = Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, `${value}`]]));
  return call(`${path}?${new URLSearchParams(given)}`, { signal });
}

/**
 * @param {string} path
 * @param {object} body
 */
function post(path, body) {
  showTrouble(null);
  return call(path, { method: "POST", body: JSON.stringify(body) });
}

/** @param {unknown} error null takes the last one away */
export function showTrouble(error) {
  const opening = error instanceof Restarted ? "" : "That did not work: ";
  trouble.textContent = error instanceof Error ? opening + error.message : "";
}

/** @type {(viewpoint: {person?: string | null, channel?: string}, signal?: AbortSignal) => Promise<Setup>} */
export const getSetup = (viewpoint, signal) => get("setup", viewpoint, signal);

/** @type {(known: {person: string, revision?: number, setup: number}, signal: AbortSignal) => Promise<News>} */
export const getNews = (known, signal) => get("messages", known, signal);

/** @type {(request: string) => Promise<Story | null>} */
export const getStory = (request) => get(`requests/${encodeURIComponent(request)}`, {});

/** @type {(search: Record<string, string | null>, signal: AbortSignal) => Promise<{stories: Story[], next: string | null, read_to: string | null}>} */
export const getStories = (search, signal) => get("requests", search, signal);

/** @type {() => Promise<Guards>} */
export const getGuards = () => get("guards", {});

/** @type {(wanted: Wanted) => Promise<string[]>} */
export const getNames = (wanted) => call("values", { method: "POST", body: JSON.stringify(wanted) });

/** @type {() => Promise<object>} */
export const allowDownload = () => post("download", {});

/** @type {(message: Outgoing) => Promise<{thread: string}>} */
export const say = (message) => post("messages", message);

/** @type {(view: View, message: Post, button: Button) => Promise<object>} */
export const press = (view, message, button) =>
  post("presses", { person: view.setup.person, message: message.id, button });

/** @type {() => Promise<object>} */
export const fireAlert = () => post("alerts", {});
