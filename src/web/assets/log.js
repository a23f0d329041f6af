// @ts-check
// Follows the log of the run that is shown.

import { request, sleep } from "./session.js";

/** @typedef {{ output: string, unfinished: string, next: number, more: boolean }} Log */

const POLL_MS = 500;
const LONGEST_LOG = 1_000_000;

export function openLog() {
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
  const unfinished = log.querySelector(".unfinished") ?? document.createElement("span");
  for (let more = true; more && log.isConnected; ) {
    await sleep(POLL_MS);
    if (document.hidden) continue;
    const response = await request(`/api/runs/${log.dataset.log ?? ""}/log?from=${String(from)}`).catch(() => null);
    if (!response?.ok) continue;
    const read = /** @type {Log} */ (await response.json());
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    unfinished.remove();
    if (read.output) log.append(read.output);
    if (log.textContent.length > LONGEST_LOG) log.textContent = log.textContent.slice(-LONGEST_LOG / 2);
    unfinished.textContent = read.unfinished;
    log.append(unfinished);
    if (isAtEnd) log.scrollTop = log.scrollHeight;
    ({ next: from, more } = read);
  }
}
