// Yellow is for purged tiles and red for dead letters, so no layer has either.

export const PURGED = "#ffd166";
export const DEAD = "#ff6b7a";
export const ROLLUP = "#45c79a";

const LAYERS = ["#4cc3dd", "#c49bff", "#7bdc9b", "#7fa6ff", "#f59bd4", "#c2d96b", "#d9b99b", "#a9b8c9"];

/** @param {number} index A pipeline's place in the list. */
export const colourOf = (index) => LAYERS[index % LAYERS.length] ?? "#fff";

/** A rollup's shades, from its lowest value to its highest. */
export const RAMP = ["#27506e", "#2a8a9d", ROLLUP, "#d3f7c5"];
