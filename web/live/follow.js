// Joins one source's tiles, its ledger and the socket.

/** @import { Map as MapLibre, VectorTileSource } from "maplibre-gl" */
/** @import { Options } from "./georefresh-live.js" */
/** @import { Notice, Refusal } from "./protocol.js" */

import { tileNamed } from "./area.js";
import { backoff } from "./backoff.js";
import { Held, isHeld } from "./held.js";
import { Ledger } from "./ledger.js";
import { locate, positionOf } from "./locate.js";
import { join } from "./socket.js";

/**
 * Keeps a source live until the function that it returns is called.
 * @param {MapLibre} map
 * @param {VectorTileSource} source
 * @param {Options & Required<Pick<Options, "onPurge" | "onState" | "onError">>} options
 */
export function follow(map, source, options) {
  if (isHeld(source)) throw new Error(`the source "${source.id}" is live already`);
  const { server, layer } = locate(source, options);
  const ledger = new Ledger();
  let [started, open, ended] = [false, false, false];
  let refusals = 0;
  /** While this timer runs, no view is sent. */
  let resting = 0;

  const ready = positionOf(server, layer).then((position) => {
    ledger.position = position;
    started = true;
    sync();
  });
  const held = new Held(map, source, { ready, batch: () => ledger.batch, changed: sync, failed: options.onError });
  const channel = join(server, layer, {
    opened() {
      open = true;
      ledger.forget();
      sync();
    },
    closed() {
      open = false;
      options.onState("reconnecting");
    },
    received(message) {
      if (message.type === "tiles") heard(message);
      else if (message.type === "error") refused(message);
    },
  });

  function sync() {
    if (!started || ended || map.getSource(source.id) !== source) return;
    // A tab that nobody sees only takes notes.
    if (!document.hidden) held.refresh();
    const view = open && !resting && ledger.ask(held.all());
    if (view) channel.send(view);
  }

  /** @param {Notice} notice */
  function heard(notice) {
    if (!ledger.hear(notice, held.all())) return;
    refusals = 0;
    sync();
    options.onState("live");
    const [tiles, all] = [(notice.tiles ?? []).map(tileNamed), notice.all ?? false];
    if (!ended && (all || tiles.length > 0)) options.onPurge({ layer, batch: notice.batch, tiles, all });
  }

  /** @param {Refusal} refusal */
  function refused(refusal) {
    ledger.forget();
    clearTimeout(resting);
    resting = setTimeout(() => {
      resting = 0;
      sync();
    }, backoff(++refusals));
    options.onState("reconnecting");
    options.onError(new Error(`${layer}: ${refusal.error}`));
  }

  // MapLibre picks the tiles for a frame as it renders it.
  map.on("render", sync);
  document.addEventListener("visibilitychange", sync);
  return () => {
    ended = true;
    map.off("render", sync);
    document.removeEventListener("visibilitychange", sync);
    clearTimeout(resting);
    channel.leave();
    held.release();
  };
}
