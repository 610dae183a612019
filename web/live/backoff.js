const FIRST_MS = 500;
const LONGEST_MS = 30_000;

/**
 * Returns how long to wait after so many failures in a row. The jitter keeps
 * the maps of a restarted server from all coming back at once.
 * @param {number} failures
 */
export function backoff(failures) {
  const longest = Math.min(LONGEST_MS, FIRST_MS * 2 ** (failures - 1));
  return longest * (0.25 + 0.75 * Math.random());
}
