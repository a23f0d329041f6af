// @ts-check
// Keeps the token, and adds it to each request. Unlike a cookie, web storage is out of reach of a host's other ports.

const workspace = document.querySelector("meta[name=workspace]")?.getAttribute("content") ?? "";

/** Values that outlast the page, unless the browser is set to refuse storage. */
export class Store {
  /** @type {Map<string, string | null>} */
  #unsaved = new Map();
  #area;

  /** @param {"localStorage" | "sessionStorage"} area */
  constructor(area) {
    this.#area = area;
  }

  /** @param {string} name */
  get(name) {
    try {
      return this.#unsaved.get(name) ?? window[this.#area].getItem(`${workspace}:${name}`);
    } catch {
      return null;
    }
  }

  /**
   * @param {string} name
   * @param {string | null} value Null removes it.
   */
  set(name, value) {
    try {
      if (value === null) window[this.#area].removeItem(`${workspace}:${name}`);
      else window[this.#area].setItem(`${workspace}:${name}`, value);
      this.#unsaved.delete(name);
    } catch {
      this.#unsaved.set(name, value);
    }
  }
}

const store = new Store("localStorage");

/** @param {Document} page */
export const isLocked = (page) => page.body.dataset.status === "401";

/** Moves the token out of the address. One that the server has refused must not replace a good one. */
export function takeTokenFromAddress() {
  const url = new URL(location.href);
  const token = url.searchParams.get("token");
  if (token === null) return;
  if (!document.body.dataset.status) store.set("token", token.trim());
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

/**
 * The token in what a person has pasted, which may be the whole address that `autopilot console` prints.
 * @param {string} pasted
 */
export const tokenIn = (pasted) => /[?&]token=(\w+)/.exec(pasted)?.[1] ?? pasted;

export const hasToken = () => store.get("token") !== null;

/**
 * @param {string} address
 * @param {RequestInit} [options]
 */
export function request(address, options = {}) {
  const headers = new Headers(options.headers);
  headers.set("Authorization", `Bearer ${store.get("token") ?? ""}`);
  return fetch(address, { ...options, headers });
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
