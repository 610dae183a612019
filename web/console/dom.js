// Builds and updates the page. A string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | false | undefined | (() => void)>} Attributes */

/**
 * Makes an element. An attribute that starts with -- is a CSS variable, and a function handles clicks.
 * @param {string} tag With its classes, as in "p.note.wide".
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const [name = "", ...classes] = tag.split(".");
  const element = ["svg", "path"].includes(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  const html = /** @type {HTMLElement} */ (element);
  html.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") html.onclick = value;
    else if (key.startsWith("--")) html.style.setProperty(key, String(value));
    else if (value !== false && value !== undefined) html.setAttribute(key, String(value));
  }
  html.append(...nodes(children));
  return html;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Makes an element's children look like those given, and keeps what it can, so
 * that focus and selection last. Children with a data-key are matched by it.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const spare = [...parent.childNodes];
  const wanted = nodes(children).map((node) => {
    const at = spare.findIndex((old) => old.nodeName === node.nodeName && keyOf(old) === keyOf(node));
    const [old] = at < 0 ? [] : spare.splice(at, 1);
    return old ? update(old, node) : node;
  });
  for (const old of spare) old.remove();
  wanted.forEach((node, i) => {
    if (parent.childNodes[i] !== node) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
}

/**
 * @param {Node} old
 * @param {Node} model
 */
function update(old, model) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== model.nodeValue) old.nodeValue = model.nodeValue;
    return old;
  }
  const [to, from] = /** @type {[HTMLElement, HTMLElement]} */ ([old, model]);
  for (const name of to.getAttributeNames()) if (!from.hasAttribute(name)) to.removeAttribute(name);
  for (const { name, value } of from.attributes) {
    if (to.getAttribute(name) === value) continue;
    if (name === "style") to.style.cssText = value; // The page's policy refuses the attribute.
    else to.setAttribute(name, value);
  }
  to.onclick = from.onclick;
  show(to, ...from.childNodes);
  return to;
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/** @param {Child[]} children */
const nodes = (children) => children.flatMap((child) => (!child ? [] : typeof child === "string" ? new Text(child) : child));
