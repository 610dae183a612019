// A WebSocket to /live that stays open, shared by the layers of a page.

/** @import { Notice, Refusal, View } from "./protocol.js" */

import { backoff } from "./backoff.js";

// The server speaks at least every 15 s. A socket that is silent for longer is
// dead, though the browser may take many minutes to notice.
const SILENCE_MS = 40_000;
const CONNECT_MS = 15_000;
// The server's limit for one socket.
const MOST_LAYERS = 64;

/**
 * @typedef {object} Listener
 * @property {() => void} opened The server knows no view yet.
 * @property {() => void} closed
 * @property {(message: Notice | Refusal) => void} received
 */

/** @type {Set<Socket>} */
const sockets = new Set();

/**
 * Listens to one layer. No method of the listener is called before this returns.
 * @param {URL} server
 * @param {string} layer
 * @param {Listener} listener
 */
export function join(server, layer, listener) {
  const url = new URL("live", server).href.replace(/^http/, "ws");
  // A socket has one view of each layer, so a second map of a layer needs another.
  const socket = [...sockets].find((s) => s.url === url && !s.listeners.has(layer) && s.listeners.size < MOST_LAYERS) ?? new Socket(url);
  socket.listeners.set(layer, listener);
  if (socket.open) queueMicrotask(() => socket.listeners.get(layer) === listener && listener.opened());
  return {
    /**
     * Reports whether the socket was open.
     * @param {Omit<View, "layer">} view
     */
    send: (view) => socket.send({ ...view, layer }),
    leave() {
      socket.listeners.delete(layer);
      if (socket.listeners.size === 0) socket.end();
    },
  };
}

class Socket {
  /** @type {Map<string, Listener>} */
  listeners = new Map();
  /** @type {WebSocket | undefined} */
  #ws;
  #failures = 0;
  /** The watchdog while there is a WebSocket, and otherwise the next attempt. */
  #timer = 0;

  /** @param {string} url */
  constructor(url) {
    this.url = url;
    this.#connect();
    sockets.add(this);
    addEventListener("online", this.#connect);
  }

  get open() {
    return this.#ws?.readyState === WebSocket.OPEN;
  }

  /** @param {View} view */
  send(view) {
    if (this.open) this.#ws?.send(JSON.stringify(view));
    return this.open;
  }

  end() {
    sockets.delete(this);
    removeEventListener("online", this.#connect);
    this.#drop();
  }

  #connect = () => {
    if (this.#ws) return;
    const ws = (this.#ws = new WebSocket(this.url));
    this.#after(CONNECT_MS, this.#retry);
    ws.onclose = this.#retry;
    ws.onopen = () => {
      this.#after(SILENCE_MS, this.#retry);
      for (const listener of [...this.listeners.values()]) listener.opened();
    };
    ws.onmessage = (event) => {
      // Only now, or a server that accepts and then hangs up would get no rest.
      this.#failures = 0;
      this.#after(SILENCE_MS, this.#retry);
      /** @type {Notice | Refusal} */
      const message = JSON.parse(event.data);
      this.listeners.get(message.layer)?.received(message);
    };
  };

  #retry = () => {
    this.#drop();
    this.#after(backoff(++this.#failures), this.#connect);
    for (const listener of [...this.listeners.values()]) listener.closed();
  };

  // It does not wait for the close event, which a dead peer holds back.
  #drop() {
    clearTimeout(this.#timer);
    if (!this.#ws) return;
    this.#ws.onopen = this.#ws.onmessage = this.#ws.onclose = null;
    this.#ws.close();
    this.#ws = undefined;
  }

  /**
   * @param {number} ms
   * @param {() => void} action
   */
  #after(ms, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, ms);
  }
}
