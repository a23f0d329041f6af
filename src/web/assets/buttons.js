// @ts-check
// A press that was meant for one button must not reach another. So a button takes a press only once it has stood in
// its place, with its meaning, for longer than the gap in a double tap.

const SETTLING_MS = 500;
/** Less than this is the jitter of text that changes its width. */
const MOVE_PIXELS = 4;

/** @type {Map<HTMLButtonElement, number>} */
const timers = new Map();
/** @type {{ at: number, box: DOMRect } | undefined} */
let lastPress;

const commandButtons = () => [...document.querySelectorAll("button")].filter((button) => button.form?.dataset.command);

/** @param {HTMLButtonElement} button */
function meaning(button) {
  const fields = [...(button.form?.querySelectorAll("input") ?? [])];
  return JSON.stringify([button.textContent, ...fields.map((field) => field.value)]);
}

/** @param {HTMLButtonElement} button */
export const isSettling = (button) => timers.has(button);

/**
 * Makes a button ignore presses for a moment.
 * @param {HTMLButtonElement} button
 */
export function unsettle(button) {
  clearTimeout(timers.get(button));
  button.ariaDisabled = "true";
  const settle = () => {
    timers.delete(button);
    button.ariaDisabled = null;
  };
  timers.set(button, setTimeout(settle, SETTLING_MS));
}

export function unsettleAll() {
  for (const button of commandButtons()) unsettle(button);
}

/**
 * Makes a change to the page, and unsettles each button that it adds, moves or gives another meaning.
 * @param {() => void} change
 */
export function changePage(change) {
  const before = new Map(
    commandButtons().map((button) => [button, { box: button.getBoundingClientRect(), meaning: meaning(button) }]),
  );
  change();
  const changed = commandButtons().filter((button) => {
    const old = before.get(button);
    const box = button.getBoundingClientRect();
    return !old || old.meaning !== meaning(button) || Math.hypot(box.x - old.box.x, box.y - old.box.y) > MOVE_PIXELS;
  });
  for (const button of changed) unsettle(button);
}

/**
 * @param {MouseEvent} event
 * @param {DOMRect} box
 */
function isInside({ clientX, clientY }, { left, right, top, bottom }) {
  return left <= clientX && clientX <= right && top <= clientY && clientY <= bottom;
}

// A third tap belongs to the same burst as the second.
document.addEventListener("pointerdown", (event) => {
  for (const button of timers.keys()) if (isInside(event, button.getBoundingClientRect())) unsettle(button);
});

// Whatever takes the place of a pressed button, a link too, was not what a second tap there was meant for.
document.addEventListener(
  "click",
  (event) => {
    if (lastPress && event.timeStamp - lastPress.at < SETTLING_MS && isInside(event, lastPress.box)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.target instanceof HTMLButtonElement) {
      lastPress = { at: event.timeStamp, box: event.target.getBoundingClientRect() };
    }
  },
  { capture: true },
);

// A key that is held down is one press.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target instanceof HTMLButtonElement) event.preventDefault();
});
