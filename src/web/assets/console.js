// @ts-check
// Keeps the server's page current, and sends its forms to the API. It never makes markup out of text.

/** @typedef {{ id: string, title: string, verdict: string }} Task */
/** @typedef {{ message?: string, written?: boolean, file?: string, tasks: Task[], unchecked?: number }} Done */
/** @typedef {{ output: string, next: number, more: boolean }} Log */

const LOG_POLL_MS = 500;
const LONGEST_LOG = 1_000_000;
const TYPING_PAUSE_MS = 150;
const TOAST_MS = 6000;

let latestDrawing = 0;
let drawnAt = new Date();
let toastTimer = 0;
let typingTimer = 0;
/** @type {EventSource | undefined} */
let changes;

/** @param {string} id */
const byId = (id) => document.getElementById(id) ?? document.createElement("p");

/** @param {Node} node */
const identity = (node) => `${node.nodeName}#${node instanceof Element ? (node.getAttribute("id") ?? "") : ""}`;

/**
 * Makes `old` match `fresh` in place, so that focus, scrolling and half-typed text survive.
 * @param {Node} old
 * @param {Node} fresh
 */
function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.childNodes].map(identity));
  for (const child of [...old.childNodes]) if (!wanted.has(identity(child))) child.remove();
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    if (next && identity(next) === identity(child)) {
      morph(next, child);
      next = next.nextSibling;
    } else old.insertBefore(child, next);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

/** @param {boolean} isOffline */
function showOffline(isOffline) {
  byId("offline").hidden = !isOffline;
  byId("offline").textContent = `The daemon does not answer. This is how things stood at ${drawnAt.toLocaleString()}.`;
}

async function redraw() {
  const drawing = ++latestDrawing;
  try {
    const response = await fetch(location.href, { headers: { Accept: "text/html" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (drawing !== latestDrawing) return;
    if (!response.ok) {
      location.reload();
      return;
    }
    document.title = page.title;
    morph(document.body, page.body);
    drawnAt = new Date();
    showOffline(false);
    openLog();
  } catch {
    showOffline(true);
  }
}

/** A browser allows a host few connections, so a hidden tab gives its own up. */
function listen() {
  changes?.close();
  if (document.hidden) return;
  let drawings = Promise.resolve();
  let isDue = false;
  changes = new EventSource("/api/changes");
  changes.onerror = () => void redraw();
  changes.onmessage = () => {
    if (isDue) return;
    isDue = true;
    drawings = drawings.then(() => {
      isDue = false;
      return redraw();
    });
  };
}

function openLog() {
  const log = document.querySelector("pre[data-log]:not([data-open])");
  if (!(log instanceof HTMLElement)) return;
  log.dataset.open = "";
  log.scrollTop = log.scrollHeight;
  if (log.dataset.next) void follow(log, Number(log.dataset.next));
}

/**
 * @param {HTMLElement} log
 * @param {number} from
 */
async function follow(log, from) {
  for (let more = true; more && log.isConnected; ) {
    await new Promise((resolve) => setTimeout(resolve, LOG_POLL_MS));
    if (document.hidden) continue;
    const response = await fetch(`/api/runs/${log.dataset.log ?? ""}/log?from=${String(from)}`).catch(() => null);
    if (!response?.ok) continue;
    const read = /** @type {Log} */ (await response.json());
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    if (read.output) log.append(read.output);
    if (log.textContent.length > LONGEST_LOG) log.textContent = log.textContent.slice(-LONGEST_LOG / 2);
    if (isAtEnd) log.scrollTop = log.scrollHeight;
    ({ next: from, more } = read);
  }
}

/**
 * @param {string} message
 * @param {boolean} isError
 */
function toast(message, isError) {
  Object.assign(byId("toast"), { textContent: message.replaceAll("`", ""), className: isError ? "failed" : "" });
  clearTimeout(toastTimer);
  if (!isError) toastTimer = setTimeout(() => (byId("toast").textContent = ""), TOAST_MS);
}

/** @param {Done} done */
function showKilled({ file, tasks, unchecked }) {
  /** @type {(tag: string, text: string) => HTMLElement} */
  const line = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
  const count = `${String(tasks.length)} task${tasks.length === 1 ? "" : "s"}`;
  byId("killed").replaceChildren(
    line("b", file ? `Recorded in ${file}. It stops ${count}.` : `It would stop ${count}.`),
    ...tasks.map((task) => line("p", `${task.id} ${task.title} (${task.verdict.replace("_", " ")})`)),
    ...(unchecked ? [line("small", `No judge has compared it with ${String(unchecked)} more.`)] : []),
  );
}

/**
 * @param {HTMLFormElement} form
 * @param {string} command
 */
async function send(form, command) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const body = JSON.stringify(Object.fromEntries(new FormData(form)));
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(`/api/${command}`, { method: "POST", headers, body });
    const done = /** @type {Done & { error?: { message: string } }} */ (await response.json());
    if (done.error) toast(done.error.message, true);
    else if (done.message === undefined) showKilled(done);
    else toast(done.written ? done.message : `${done.message}. The task file will follow.`, false);
    if (!done.error && command !== "preview") for (const field of form.querySelectorAll("textarea")) field.value = "";
  } catch {
    toast("The daemon did not answer, so this may not have been done.", true);
  }
  form.ariaBusy = null;
  await redraw();
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const url = new URL(form.getAttribute("action") ?? "", location.href);
  for (const [name, value] of new FormData(form))
    if (typeof value === "string" && value) url.searchParams.set(name, value);
  history.replaceState(null, "", url);
  void redraw();
}

async function arrive() {
  await redraw();
  for (const form of document.querySelectorAll("form")) if (form.role === "search") form.reset();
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
  const form = /** @type {HTMLFormElement} */ (event.target);
  const command = event.submitter?.dataset.command ?? form.dataset.command;
  event.preventDefault();
  if (command) void send(form, command);
  else filter(form);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  if (form?.role !== "search") return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(filter, TYPING_PAUSE_MS, form);
});

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href^='/']:not([href^='/api/'])") : null;
  if (event.target === byId("toast")) toast("", false);
  if (!(link instanceof HTMLAnchorElement) || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  void arrive().then(() => {
    scrollTo(0, 0);
  });
});

document.addEventListener("keydown", (event) => {
  const field = event.target instanceof Element ? event.target.closest("input, textarea, select") : null;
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
document.addEventListener("visibilitychange", listen);
listen();
openLog();
