// Calls to the door, under the launch token.

import { find } from "./dom.js";

const token = new URLSearchParams(location.search).get("token");
const trouble = find("trouble", HTMLElement);

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`playground/${path}`, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Error("the door does not answer; is it still running?");
  });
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
  trouble.textContent = error instanceof Error ? `That did not work: ${error.message}` : "";
}

/** @type {(viewpoint: {person?: string | null, channel?: string}, signal?: AbortSignal) => Promise<Setup>} */
export const getSetup = (viewpoint, signal) => get("setup", viewpoint, signal);

/** @type {(known: {person: string, revision?: number, setup: number}, signal: AbortSignal) => Promise<News>} */
export const getNews = (known, signal) => get("messages", known, signal);

/** @type {(request: string) => Promise<Story | null>} */
export const getStory = (request) => get(`requests/${encodeURIComponent(request)}`, {});

/** @type {(after: string | null) => Promise<{stories: Story[], next: string | null}>} */
export const getStories = (after) => get("requests", { after });

/** @type {(view: View, text: string, addressed: boolean) => Promise<{thread: string}>} */
export const say = ({ setup, thread, channel }, text, addressed) =>
  post("messages", { person: setup.person, thread, channel, text, addressed });

/** @type {(view: View, message: Post, button: Button) => Promise<object>} */
export const press = (view, message, button) =>
  post("presses", { person: view.setup.person, message: message.id, button });

/** @type {() => Promise<object>} */
export const fireAlert = () => post("alerts", {});
