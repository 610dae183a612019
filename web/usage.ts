// Checked by tsc and never run: the module as a TypeScript user sees it.
import type { Map } from "maplibre-gl";
import { live, type State } from "./live/georefresh-live.js";

declare const map: Map;

const parcels = live(map, "parcels", {
  onPurge: ({ batch, tiles }) => console.log(batch.toFixed(), tiles[0]?.z),
  onState: (state) => state satisfies State,
});
parcels.stop();

// @ts-expect-error: a source is named by its ID.
live(map, 7);
