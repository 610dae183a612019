// Keeps a MapLibre map in step with a georefresh server. The API is in georefresh-live.d.ts.

/** @import { Source, VectorTileSource } from "maplibre-gl" */
/** @import { State } from "./georefresh-live.js" */

import { follow } from "./follow.js";

/** @type {typeof import("./georefresh-live.js").live} */
export function live(map, sourceId, options = {}) {
  const { onPurge = () => {}, onState = () => {}, onError = (error) => console.warn("georefresh:", error) } = options;
  /** @type {State} */
  let state = "connecting";
  /** @type {Source | undefined} */
  let source;
  /** @type {(() => void) | undefined} */
  let release;

  /** @param {State} next */
  function enter(next) {
    if (next === state || state === "stopped") return;
    state = next;
    onState(state);
  }

  function attach() {
    const current = map.getSource(sourceId);
    if (current === source) return;
    release?.();
    release = undefined;
    source = current;
    enter("connecting");
    if (!source) return;
    try {
      if (source.type !== "vector") throw new Error(`the source "${sourceId}" is of type ${source.type}, not vector`);
      release = follow(map, /** @type {VectorTileSource} */ (source), { ...options, onPurge, onError, onState: enter });
    } catch (error) {
      onError(/** @type {Error} */ (error));
    }
  }

  function stop() {
    for (const subscription of subscriptions) subscription.unsubscribe();
    release?.();
    release = undefined;
    enter("stopped");
  }

  // A new source says that it is loading before it asks for any tile.
  const subscriptions = [map.on("sourcedataloading", attach), map.on("styledata", attach), map.on("remove", stop)];
  attach();
  return {
    get state() {
      return state;
    },
    stop,
  };
}
