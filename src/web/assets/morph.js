// @ts-check
// Changes the page in place to match a fresh drawing, so that focus, scrolling and half-typed text survive.

/** The script or the browser sets these, and the server knows nothing of them. */
const LOCAL_ATTRIBUTES = new Set(["open", "aria-busy", "aria-disabled"]);

/**
 * An old node is reused only for a fresh one with the same identity. Those that share one are paired in order.
 * @param {Node} node
 */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const name = node.getAttribute("id") ?? node.getAttribute("data-command") ?? node.classList[0] ?? "";
  return `${node.nodeName} ${name}`;
}

/**
 * @param {Node} old
 * @param {Node} fresh
 * @param {(element: Element) => boolean} mustStay Says which elements stay even though `fresh` lacks them.
 */
export function morph(old, fresh, mustStay) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  copyAttributes(old, fresh);

  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of old.childNodes) {
    const alike = unused.get(identity(child)) ?? [];
    alike.push(child);
    unused.set(identity(child), alike);
  }
  const children = [...fresh.childNodes].map((child) => {
    const reused = unused.get(identity(child))?.shift();
    if (reused) morph(reused, child, mustStay);
    return reused ?? child;
  });
  for (const child of [...unused.values()].flat()) {
    if (child instanceof Element && mustStay(child)) child.setAttribute("data-withdrawn", "");
    else child.remove();
  }
  arrange(old, children);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (LOCAL_ATTRIBUTES.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

/**
 * Puts the children in order. Moving a node takes its focus and ends an input method's composition, so the others
 * are moved around the one that has the focus.
 * @param {Element} parent
 * @param {ChildNode[]} children
 */
function arrange(parent, children) {
  let next = parent.firstChild;
  for (const child of children) {
    while (next instanceof Element && next.hasAttribute("data-withdrawn")) next = next.nextSibling;
    if (child === next || child.contains(document.activeElement)) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
