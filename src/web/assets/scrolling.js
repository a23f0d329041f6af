// @ts-check
// Remembers how far each entry of the browser's history was scrolled, since pages are redrawn in place.

/** @typedef {{ page: number, list: number }} Place */

const list = () => document.querySelector(".scroll");

// The browser would scroll before the page has been drawn.
history.scrollRestoration = "manual";

export function rememberPlace() {
  history.replaceState({ page: scrollY, list: list()?.scrollTop ?? 0 }, "");
}

/** @param {Place | null} place Null is the top. */
export function scrollToPlace(place) {
  scrollTo(0, place?.page ?? 0);
  list()?.scrollTo(0, place?.list ?? 0);
  document.querySelector(".centre")?.scrollTo(0, 0);
}

/**
 * Where a link should lead. Choosing an entry of the list leaves the list where it is.
 * @param {HTMLAnchorElement} link
 * @returns {Place}
 */
export const placeAfter = (link) => ({ page: 0, list: link.matches(".list .entry") ? (list()?.scrollTop ?? 0) : 0 });
