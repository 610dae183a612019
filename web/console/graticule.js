// Meridians and parallels behind the map. On a canvas, their labels need no glyphs.

/** @import { Map as MapLibre } from "maplibre-gl" */

import { wipe } from "./canvas.js";

const STEPS = [0.00001, 0.0001, 0.001, 0.01, 0.1, 1].flatMap((unit) => [unit, 2 * unit, 5 * unit]).concat(10, 15, 30);
const LEAST_GAP_PX = 110;

/**
 * @param {MapLibre} map
 * @param {HTMLCanvasElement} canvas
 */
export function drawGraticule(map, canvas) {
  function draw() {
    const { pen, width, height } = wipe(canvas);
    const bounds = map.getBounds();
    const degreesPerPixel = 360 / (512 * 2 ** map.getZoom());
    const step = STEPS.find((degrees) => degrees / degreesPerPixel >= LEAST_GAP_PX) ?? 60;
    pen.font = `10px ${getComputedStyle(canvas).fontFamily}`;
    pen.fillStyle = "#728197";
    pen.strokeStyle = "#172130";
    for (const lng of multiples(step, bounds.getWest(), bounds.getEast())) {
      const x = Math.round(map.project([lng, 0]).x) + 0.5;
      pen.moveTo(x, 0);
      pen.lineTo(x, height);
      if (x > 40) pen.fillText(label(lng - 360 * Math.round(lng / 360), "E", "W"), x + 5, 15);
    }
    for (const lat of multiples(step, bounds.getSouth(), bounds.getNorth())) {
      const y = Math.round(map.project([0, lat]).y) + 0.5;
      pen.moveTo(0, y);
      pen.lineTo(width, y);
      if (y > 30 && y < height - 40) pen.fillText(label(lat, "N", "S"), 8, y - 5);
    }
    pen.stroke();
  }
  map.on("move", draw);
  draw();
}

/**
 * @param {number} step
 * @param {number} from
 * @param {number} to
 */
function* multiples(step, from, to) {
  for (let n = Math.ceil(from / step); n * step <= to; n++) yield n * step;
}

/**
 * @param {number} degrees
 * @param {string} positive
 * @param {string} negative
 */
function label(degrees, positive, negative) {
  const size = Number(Math.abs(degrees).toFixed(5));
  return `${size}°${size % 180 === 0 ? "" : degrees > 0 ? positive : negative}`;
}
