// Holds what the page knows, and draws it whenever that changes.

/** @import { Letters, Overview, Rollup } from "./api.js" */
/** @import { Atlas } from "./atlas.js" */

import { batchTable } from "./batches.js";
import { card } from "./card.js";
import { byId, h, show } from "./dom.js";
import { letterList } from "./letters.js";
import { loadMapLibre } from "./maplibre.js";
import { colourOf } from "./palette.js";
import { poll } from "./poll.js";
import { rollupItem } from "./rollups.js";

/** @type {Overview | undefined} */
let overview;
/** @type {Map<string, Letters>} */
let letters = new Map();
let trouble = "";
let selected = "";
/** @type {Set<string>} */
const hidden = new Set();
/** @type {Map<string, string>} The measure that was chosen for a rollup's layer. */
const chosen = new Map();

/** @type {Atlas | undefined} */
export let atlas;

function draw() {
  show(byId("trouble"), trouble && h("p", {}, h("strong", {}, trouble), overview ? " These figures are out of date. Trying again…" : " Trying again…"));
  const [tone, text] = connection();
  show(byId("connection"), h(`span.${tone}`, {}, text));
  if (!overview) return;

  const { now, pipelines } = overview;
  const current = pipelines.find((p) => p.pipeline === selected) ?? pipelines[0];
  const cards = pipelines.map((p, i) => card(p, {
    now,
    colour: colourOf(i),
    selected: p === current,
    drawn: !hidden.has(p.pipeline),
    select() {
      selected = p.pipeline;
      draw();
    },
    toggle: () => toggle(p.pipeline),
    rollups: p.rollup_layers.map(rollup),
    frame: () => atlas?.frame([p.pipeline]),
  }));
  show(byId("pipelines"), ...cards, !current && h("p.empty", {}, "The configuration has no pipeline."));
  show(byId("batches"), ...(current ? batchTable(current, now) : []));
  show(byId("letters"), ...(current ? letterList(current, letters.get(current.pipeline)?.letters ?? [], now, (letter) => atlas?.visit(letter)) : []));
  atlas?.show(pipelines, letters, hidden, measureOf);
}

/** @param {Rollup} r */
function rollup(r) {
  return rollupItem(r, {
    drawn: !hidden.has(r.layer),
    measure: measureOf(r),
    range: atlas?.rangeOf(r.layer),
    toggle: () => toggle(r.layer),
    shade(measure) {
      chosen.set(r.layer, measure);
      draw();
    },
  });
}

/** @param {Rollup} r */
function measureOf({ layer, measures }) {
  return measures.find((measure) => measure === chosen.get(layer)) ?? measures[0] ?? "";
}

/** @param {string} layer */
function toggle(layer) {
  if (!hidden.delete(layer)) hidden.add(layer);
  draw();
}

/** @returns {[tone: string, text: string]} */
function connection() {
  const states = atlas?.states() ?? [];
  if (trouble) return ["bad", "Offline"];
  if (states.includes("reconnecting")) return ["warn", "Reconnecting"];
  if (!overview || states.includes("connecting")) return ["idle", "Connecting"];
  return states.length > 0 ? ["live", "Live"] : ["idle", "Connected"];
}

async function openMap() {
  try {
    await loadMapLibre();
    const { Atlas } = await import("./atlas.js");
    atlas = await Atlas.open(draw);
    draw();
  } catch (error) {
    // The rest of the page is of use without it.
    show(byId("map-note"), h("p", {}, h("strong", {}, "The map cannot be shown."), " ", /** @type {Error} */ (error).message));
  }
}

function start() {
  draw();
  openMap();
  poll(
    (...latest) => {
      [overview, letters] = latest;
      trouble = "";
      draw();
    },
    (message) => {
      trouble = message;
      draw();
    },
  );
}

// A token in the address would break fetch and history, and show in their errors. The browser remembers it.
const address = new URL(document.URL);
if (address.username || address.password) location.replace(Object.assign(address, { username: "", password: "" }));
else start();
