// Keeps up with /api/, while the page is seen.

/** @import { Letters, Overview } from "./api.js" */

import { backoff } from "../live/backoff.js";

const EVERY_MS = 1000;
const TIMEOUT_MS = 30_000;

/**
 * @param {(overview: Overview, letters: Map<string, Letters>) => void} received
 * @param {(message: string) => void} failed
 */
export async function poll(received, failed) {
  /** @type {Map<string, Letters>} */
  let letters = new Map();
  for (let failures = 0; ; ) {
    try {
      const overview = /** @type {Overview} */ (await get("api/pipelines"));
      const each = overview.pipelines.map(async (p) => {
        const known = letters.get(p.pipeline);
        if (known?.version === p.letters_version) return /** @type {const} */ ([p.pipeline, known]);
        // Letters that cannot be read must not hide the rest.
        const fresh = await get(`api/pipelines/${p.pipeline}/letters`).catch(() => ({ version: "unread", letters: known?.letters ?? [] }));
        return /** @type {const} */ ([p.pipeline, /** @type {Letters} */ (fresh)]);
      });
      letters = new Map(await Promise.all(each));
      received(overview, letters);
      failures = 0;
    } catch (error) {
      failed(/** @type {Error} */ (error).message);
      failures++;
    }
    await new Promise((resolve) => setTimeout(resolve, EVERY_MS + (failures && backoff(Math.min(failures, 5)))));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * @param {string} path
 * @returns {Promise<unknown>}
 */
export async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) throw new Error("The server wants its token. Load the page again to give it.");
  const reason = await response.json().then((body) => body.error, () => undefined);
  throw new Error(reason ? `The state cannot be read: ${reason}` : `The server answered with status ${response.status}.`);
}
