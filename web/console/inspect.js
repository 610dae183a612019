// Shows the properties of the feature that is clicked, and keeps them current.

/** @import { LngLat, Map as MapLibre } from "maplibre-gl" */

import { Popup } from "maplibre-gl";

import { h, show } from "./dom.js";

const REACH_PX = 4;

/**
 * @param {MapLibre} map
 * @param {() => string[]} layers
 */
export function inspect(map, layers) {
  const content = h("div.feature");
  const popup = new Popup({ closeOnClick: false, focusAfterOpen: false, maxWidth: "320px" }).setDOMContent(content);

  /** @param {LngLat} place */
  function featureAt(place) {
    const { x, y } = map.project(place);
    const near = map.queryRenderedFeatures([[x - REACH_PX, y - REACH_PX], [x + REACH_PX, y + REACH_PX]], { layers: layers() });
    // A point or a line need only be near, and an area must be under the pointer.
    return near.find((feature) => !feature.geometry.type.endsWith("Polygon")) ?? map.queryRenderedFeatures([x, y], { layers: layers() })[0];
  }

  /** @param {LngLat} place */
  function open(place) {
    const feature = featureAt(place);
    if (!feature) {
      popup.remove();
      return;
    }
    const rows = Object.entries(feature.properties).flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, String(value))]);
    show(content, h("h2", {}, feature.source), rows.length > 0 ? h("dl", {}, ...rows) : h("p", {}, "Its tiles carry no properties."));
    popup.setLngLat(place);
    if (!popup.isOpen()) popup.addTo(map);
  }

  content.setAttribute("aria-live", "polite");
  map.on("click", (event) => open(event.lngLat));
  map.on("idle", () => popup.isOpen() && open(popup.getLngLat()));
  map.getContainer().addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === map.getCanvas()) open(map.getCenter());
    if (event.key === "Escape") popup.remove();
  });
}
