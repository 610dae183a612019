// Loads MapLibre from where index.html says, each file under its hash.

/** @param {string} name */
function pinned(name) {
  const meta = /** @type {HTMLMetaElement} */ (document.querySelector(`meta[name="${name}"]`));
  return { href: new URL(meta.content, location.href).href, integrity: meta.dataset.integrity ?? "" };
}

export async function loadMapLibre() {
  const worker = pinned("maplibre-worker");
  // A link in index.html would hold up the whole page for a CDN that does not answer.
  const style = Object.assign(document.createElement("link"), { rel: "stylesheet", crossOrigin: "anonymous" }, pinned("maplibre-style"));
  const styled = new Promise((onload, onerror) => Object.assign(style, { onload, onerror }));
  document.head.prepend(style);
  try {
    const code = fetch(worker.href, { integrity: worker.integrity }).then((response) => response.text());
    const [maplibre, text] = await Promise.all([import("maplibre-gl"), code, styled]);
    maplibre.setWorkerUrl(URL.createObjectURL(new Blob([text], { type: "text/javascript" })));
  } catch (cause) {
    const { host } = new URL(worker.href);
    throw new Error(`MapLibre did not load from ${host}, or is not the pinned version. Where npm is present, make build embeds it.`, { cause });
  }
}
