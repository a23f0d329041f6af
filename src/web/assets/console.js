// @ts-check
// Keeps the server's page current, and moves between its views. No script here makes markup out of text.

import { changePage } from "./buttons.js";
import { hideToast, press } from "./commands.js";
import { holdsDraft, restoreDrafts } from "./drafts.js";
import { openLog } from "./log.js";
import { morph } from "./morph.js";
import { placeAfter, rememberPlace, scrollToPlace } from "./scrolling.js";
import { hasToken, isLocked, request, sleep, takeTokenFromAddress, tokenIn } from "./session.js";

const TYPING_PAUSE_MS = 150;
const RECONNECT_MS = 3000;

let latestDrawing = Promise.resolve();
let drawings = 0;
let drawnAt = new Date();
let drawnPath = location.pathname;
let typingTimer = 0;
/** Whether the address has changed since anyone typed in the search form, which should then follow it. */
let isSearchOutdated = false;
let listening = new AbortController();

/** @param {string | null} trouble Null once the page is current again. */
function showTrouble(trouble) {
  const notice = document.getElementById("offline");
  if (!notice) return;
  notice.hidden = trouble === null;
  notice.textContent = trouble && `${trouble} This is how things stood at ${drawnAt.toLocaleString()}.`;
}

/** @param {Document} page */
function show(page) {
  // A draft holds its card on the page only within one view. Its words come back whenever its field does.
  const isSameView = drawnPath === location.pathname && !isLocked(page);
  document.title = page.title;
  morph(document.body, page.body, (element) => isSameView && holdsDraft(element));
  drawnAt = new Date();
  drawnPath = location.pathname;
  showTrouble(null);
  restoreDrafts();
  if (isSearchOutdated) for (const form of document.forms) if (form.role === "search") form.reset();
  isSearchOutdated = false;
}

/** @param {number} drawing */
async function draw(drawing) {
  const response = await request(location.href, { headers: { Accept: "text/html" } });
  if (response.ok && !response.headers.get("Content-Type")?.startsWith("text/html")) {
    // The browser has been pointed at a file or a report of the API.
    location.replace(URL.createObjectURL(await response.blob()));
    return;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (drawing !== drawings) return latestDrawing;
  if (!page.querySelector("meta[name=workspace]")) throw new Error("a proxy has answered for the daemon");
  // A page that asks for the token may be saying why the last one was refused.
  if (isLocked(page) && isLocked(document)) return;
  const isPassingTrouble = !response.ok && !isLocked(page) && drawnPath === location.pathname;
  changePage(() => {
    if (isPassingTrouble && !document.body.dataset.status) showTrouble(page.querySelector("main p")?.textContent ?? "");
    else show(page);
  });
  openLog();
}

/** Ends once this drawing, or one that has overtaken it, is on the page. */
function redraw() {
  drawings += 1;
  latestDrawing = draw(drawings).catch(() => changePage(() => showTrouble("The daemon does not answer.")));
  return latestDrawing;
}

/**
 * Redraws whenever the server tells of a change, until the connection ends. `EventSource` cannot send the token.
 * @param {AbortSignal} signal
 */
async function followChanges(signal) {
  const response = await request("/api/changes", { signal });
  const events = response.ok ? response.body?.getReader() : undefined;
  // The events carry no data, so those that arrive during one redraw lead to one more.
  while (events && !(await events.read()).done) await redraw();
}

/** A browser allows a host few connections, so a hidden tab gives its own up. */
async function listen() {
  listening.abort();
  listening = new AbortController();
  const { signal } = listening;
  while (!document.hidden && !signal.aborted) {
    if (hasToken()) {
      await followChanges(signal).catch(() => undefined);
      if (!signal.aborted) await redraw();
    }
    await sleep(RECONNECT_MS);
  }
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const url = new URL(form.getAttribute("action") ?? "", location.href);
  for (const [name, value] of new FormData(form))
    if (typeof value === "string" && value) url.searchParams.set(name, value);
  history.replaceState(null, "", url);
  void redraw();
}

/** Draws the history's present entry, scrolled as it says. */
async function arrive() {
  clearTimeout(typingTimer);
  hideToast();
  isSearchOutdated = true;
  await redraw();
  changePage(() => scrollToPlace(history.state));
}

/** @param {number} step */
function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const focused = items.findIndex((item) => item.contains(document.activeElement));
  const item = items[(focused < 0 ? items.findIndex((item) => item.ariaCurrent) : focused) + step];
  if (!(item instanceof HTMLElement)) return;
  item.focus();
  if (item instanceof HTMLAnchorElement) item.click();
}

document.addEventListener("submit", (event) => {
  // The sign-in form is the browser's to send.
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (isLocked(document)) {
    for (const field of form.querySelectorAll("input")) field.value = tokenIn(field.value);
    return;
  }
  const button = event.submitter ?? form.querySelector("button");
  event.preventDefault();
  if (form.role === "search") filter(form);
  else if (button instanceof HTMLButtonElement) void press(button, redraw);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  if (form?.role !== "search") return;
  isSearchOutdated = false;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(filter, TYPING_PAUSE_MS, form);
});

// The first view follows the newest run, but not away from one that someone has begun to answer.
document.addEventListener("focusin", ({ target }) => {
  const permalink = target instanceof HTMLTextAreaElement && target.closest("aside")?.dataset.permalink;
  if (!permalink || location.pathname !== "/") return;
  history.replaceState(null, "", permalink);
  drawnPath = location.pathname;
  void redraw();
});

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href^='/']:not([href^='/api/'])") : null;
  if (!(link instanceof HTMLAnchorElement) || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  rememberPlace();
  history.pushState(placeAfter(link), "", link.href);
  void arrive();
});

// A link to a file of a diff adds nothing to the history, so that Back leaves the page.
document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest(".files a") : null;
  const file = link instanceof HTMLAnchorElement && document.getElementById(link.hash.slice(1))?.closest("details");
  if (!file) return;
  event.preventDefault();
  file.open = true;
  file.scrollIntoView();
});

document.addEventListener("keydown", (event) => {
  // These keys belong to the input method, Escape too.
  if (event.isComposing) return;
  const field = document.activeElement?.closest("input, textarea, select");
  if (event.key === "Escape" && field instanceof HTMLElement) field.blur();
  if (field || event.metaKey || event.ctrlKey || event.altKey) return;
  // By the key's place, so that they work while the keyboard is set to Korean.
  if (event.code === "KeyJ" || event.code === "KeyK") move(event.code === "KeyJ" ? 1 : -1);
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  target.focus();
  target.click();
});

addEventListener("popstate", () => void arrive());
document.addEventListener("visibilitychange", () => void listen());

takeTokenFromAddress();
if (isLocked(document) && hasToken()) void redraw();
restoreDrafts();
openLog();
void listen();
