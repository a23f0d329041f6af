// @ts-check
// What a person has typed and not yet sent. It outlasts redraws, visits to other views and a reload of the tab.

import { Store } from "./session.js";

const store = new Store("sessionStorage");

/** @param {HTMLTextAreaElement} field */
const tokenOnPage = (field) => field.form?.querySelector("input[name=token]")?.getAttribute("value") ?? null;

/**
 * The token of the matter that the draft was begun for. The page may show another question by the time it is sent.
 * @param {HTMLTextAreaElement} field
 */
export const tokenOfDraft = (field) => store.get(`token of ${field.id}`);

/**
 * Lets the draft be for the matter that the page shows, once its writer has been told of the change.
 * @param {HTMLTextAreaElement} field
 */
export function readdressDraft(field) {
  store.set(`token of ${field.id}`, field.value ? tokenOnPage(field) : null);
}

/** @param {HTMLTextAreaElement} field */
function saveDraft(field) {
  store.set(`draft of ${field.id}`, field.value || null);
  if (!field.value || tokenOfDraft(field) === null) readdressDraft(field);
}

/**
 * Empties a field whose words have been taken, unless more were typed while the request waited.
 * @param {HTMLTextAreaElement} sender
 * @param {string | undefined} sent
 */
export function discardDraft(sender, sent) {
  // A visit to another view and back has made a new field.
  const current = document.getElementById(sender.id);
  const field = current instanceof HTMLTextAreaElement ? current : sender;
  if (field.value !== sent) return;
  field.value = "";
  saveDraft(field);
  // Safari leaves the focus here, which would keep the settled matter on the page as if someone were still typing.
  if (tokenOnPage(field) !== null) field.blur();
}

export function restoreDrafts() {
  for (const field of document.querySelectorAll("textarea")) {
    const draft = store.get(`draft of ${field.id}`);
    if (draft && !field.value) field.value = draft;
  }
}

/**
 * Whether taking this element away would lose someone's words, or turn their next keys into shortcuts.
 * @param {Element} element
 */
export function holdsDraft(element) {
  const fields = element instanceof HTMLTextAreaElement ? [element] : [...element.querySelectorAll("textarea")];
  return fields.some((field) => field.value !== "" || field === document.activeElement);
}

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) saveDraft(target);
});
