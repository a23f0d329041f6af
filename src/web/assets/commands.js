// @ts-check
// Sends a form to the API, and shows what came of it.

import { changePage, isSettling, unsettle, unsettleAll } from "./buttons.js";
import { discardDraft, readdressDraft, tokenOfDraft } from "./drafts.js";
import { request } from "./session.js";

/** @typedef {{ id: string, title: string, verdict: string }} Task */
/**
 * @typedef {object} Decided
 * @property {string} file
 * @property {Task[]} tasks
 * @property {number} unchecked
 * @property {string | null} unchecked_because
 * @property {number} held_closes
 * @property {string | null} batch_token
 * @property {number} batch_size
 */
/** @typedef {{ message: string, written: boolean }} Done */
/** @typedef {{ error: { message: string } }} Refusal */

const TOAST_MS = 6000;
const ERROR_TOAST_MS = 15_000;

let toastTimer = 0;
/**
 * The words that the shown preview is for.
 * @type {string | undefined}
 */
let previewed;

/**
 * @param {string} message
 * @param {boolean} isError
 */
function toast(message, isError) {
  const element = document.getElementById("toast");
  if (!element) return;
  element.textContent = message.replaceAll("`", "");
  element.className = isError ? "failed" : "";
  clearTimeout(toastTimer);
  if (message) toastTimer = setTimeout(hideToast, isError ? ERROR_TOAST_MS : TOAST_MS);
}

export const hideToast = () => toast("", false);

/** @param {number} count */
const tasksCounted = (count) => `${String(count)} task${count === 1 ? "" : "s"}`;

/** @param {Decided} decided */
function headline({ file, tasks, unchecked }) {
  const stops = file ? "stops" : "would stop";
  const recorded = file ? `Recorded in ${file}. ` : "";
  if (unchecked > 0 && tasks.length === 0) return `${recorded}What it ${stops} is not known.`;
  return `${recorded}It ${stops} ${unchecked > 0 ? "at least " : ""}${tasksCounted(tasks.length)}.`;
}

/** @param {Decided} decided */
function showDecided(decided) {
  /** @type {(tag: string, text: string) => HTMLElement} */
  const line = (tag, text) => Object.assign(document.createElement(tag), { textContent: text.replaceAll("`", "") });
  const lines = [line("b", headline(decided))];
  if (decided.held_closes > 0) {
    const waits = decided.file ? "waits" : "would wait";
    lines.push(line("b", `Closing ${tasksCounted(decided.held_closes)} ${waits} for your approval.`));
  }
  offerBatch(decided);
  if (decided.unchecked_because) {
    lines.push(
      line("span", `It was not compared with ${tasksCounted(decided.unchecked)}: ${decided.unchecked_because}`),
    );
  }
  for (const task of decided.tasks)
    lines.push(line("p", `${task.id} ${task.title} (${task.verdict.replace("_", " ")})`));
  document.getElementById("killed")?.replaceChildren(...lines);
  markOutdatedPreview();
}

/**
 * Shows the button that makes the held closes, if there are any.
 * @param {Decided} decided
 */
function offerBatch({ batch_token: value, batch_size }) {
  const place = document.getElementById("held-closes");
  place?.replaceChildren();
  if (value === null) return;
  const form = document.createElement("form");
  form.dataset.command = "approve-batch";
  const textContent = `Close ${tasksCounted(batch_size)}`;
  form.append(
    Object.assign(document.createElement("input"), { type: "hidden", name: "token", value }),
    Object.assign(document.createElement("button"), { className: "primary", textContent }),
  );
  place?.append(form);
}

/**
 * A form's fields as the body of a request. Those whose name ends in `[]` make a list.
 * @param {HTMLFormElement} form
 * @returns {Record<string, unknown>}
 */
function bodyOf(form) {
  const fields = new FormData(form);
  const entries = [...new Set(fields.keys())].map((name) =>
    name.endsWith("[]") ? [name.slice(0, -2), fields.getAll(name)] : [name, fields.get(name)],
  );
  return Object.fromEntries(entries);
}

/** A preview stands beside Record, which takes the words as they are now. */
function markOutdatedPreview() {
  const output = document.getElementById("killed");
  const words = output?.closest("form")?.querySelector("textarea")?.value;
  const isOutdated = previewed !== undefined && words !== previewed;
  output?.toggleAttribute("data-outdated", isOutdated && output.hasChildNodes());
}

/**
 * @param {HTMLFormElement} form
 * @param {string} command
 */
async function post(form, command) {
  const field = form.querySelector("textarea");
  const sent = field?.value;
  const body = bodyOf(form);
  const token = field && tokenOfDraft(field);
  if (token) body.token = token;
  const headers = { "Content-Type": "application/json" };
  const response = await request(`/api/${command}`, { method: "POST", headers, body: JSON.stringify(body) });
  const result = /** @type {Done | Decided | Refusal} */ (await response.json());
  if ("error" in result) {
    toast(result.error.message, true);
    return;
  }
  if (field && command !== "preview") discardDraft(field, sent);
  if ("message" in result) {
    form.closest("#held-closes")?.replaceChildren();
    const message = command === "add" ? `Added as ${result.message}` : result.message;
    toast(result.written ? message : `${message}. The task file will follow.`, false);
    return;
  }
  previewed = command === "preview" ? sent : undefined;
  changePage(() => showDecided(result));
}

/**
 * Carries out a press of a button. The form takes no other until the page shows the result.
 * @param {HTMLButtonElement} button
 * @param {() => Promise<void>} redraw
 */
export async function press(button, redraw) {
  const form = button.form;
  const command = button.dataset.command ?? form?.dataset.command;
  if (!form || !command || form.ariaBusy || isSettling(button)) return;
  form.ariaBusy = "true";
  unsettle(button);
  try {
    await post(form, command);
    await redraw();
    for (const field of form.querySelectorAll("textarea")) readdressDraft(field);
  } catch {
    toast("The daemon did not answer, so this may not have been done.", true);
  }
  changePage(() => {
    form.ariaBusy = null;
  });
}

document.addEventListener("input", markOutdatedPreview);

// The focus is on the button that was pressed, but whoever types on while it waits means the field.
document.addEventListener(
  "keydown",
  (event) => {
    const field = document.activeElement?.closest("form[aria-busy]")?.querySelector("textarea");
    const isText = (event.key.length === 1 || event.key === "Process") && !event.metaKey && !event.ctrlKey;
    if (field && isText) field.focus();
  },
  { capture: true },
);

document.addEventListener("click", ({ target }) => {
  if (target !== document.getElementById("toast")) return;
  hideToast();
  // It may have been covering one.
  unsettleAll();
});
