// Makes one tree look like another, and keeps every node that it can: so focus, selections,
// scrolling and what has been typed survive. Nodes are paired by id, and else by place.

/**
 * @param {Node} node
 * @param {Node} wanted
 */
export function morph(node, wanted) {
  if (node.isEqualNode(wanted)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = wanted.nodeValue;
    return;
  }
  const isReaders = (/** @type {string} */ name) => name === 'open' && node.localName === 'details';
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !isReaders(name)) node.removeAttribute(name);
  }
  for (const {name, value} of wanted.attributes) {
    if (node.getAttribute(name) !== value && !isReaders(name)) node.setAttribute(name, value);
  }
  morphChildren(node, wanted);
}

/** A form's `id` property is its field of that name, if it has one. */
const idOf = (/** @type {Node} */ node) => node.getAttribute?.('id');

/**
 * @param {Element} parent
 * @param {Element} wanted
 */
function morphChildren(parent, wanted) {
  const staying = new Set([...wanted.children].map(idOf));
  const byID = new Map();
  /** The nodes without an id, in order, by their names. */
  const spare = new Map();
  for (const child of [...parent.childNodes]) {
    const id = idOf(child);
    if (!id) spare.get(child.nodeName)?.push(child) ?? spare.set(child.nodeName, [child]);
    else if (staying.has(id)) byID.set(id, child);
    else child.remove();
  }
  const children = [...wanted.childNodes].map(child => {
    const old = idOf(child) ? byID.get(idOf(child)) : spare.get(child.nodeName)?.shift();
    if (old?.nodeName !== child.nodeName) {
      old?.remove();
      return child;
    }
    morph(old, child);
    return old;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  // Moving an element would reset it, so text between elements is what gives way.
  let next = parent.firstChild;
  for (const child of children) {
    if (child.nodeType === Node.ELEMENT_NODE && child.parentNode === parent) {
      while (next && next !== child && next.nodeType !== Node.ELEMENT_NODE) next = next.nextSibling;
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}
