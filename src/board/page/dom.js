// Building and updating the page. Text only ever becomes text nodes, and the page's policy forbids innerHTML.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`The page has no #${id}.`);
}

/** @param {string} id */
export const part = (id) => find(id, HTMLElement);

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child instanceof Node) return [child];
    return child || child === 0 ? [document.createTextNode(String(child))] : [];
  });
}

/**
 * Makes an element, as in `h('p.notice', {title}, 'text')`. A `data-key` tells it from its siblings in `draw`.
 * @param {string} name
 * @param {Record<string, string | number | boolean | null | undefined | Handler>} [attributes]
 * @param {Child[]} children
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(' ');
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === 'function') Object.assign(element, { [key]: value });
    else if (value || value === 0) element.setAttribute(key, value === true ? '' : String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/** @param {string} name */
export function icon(name) {
  const [svg, use] = ['svg', 'use'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  svg.setAttribute('class', 'icon');
  use.setAttribute('href', `#i-${name}`);
  svg.append(use);
  return svg;
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? '') : ''}`;

/**
 * Makes `parent` hold these children. What is there already is changed in place, so focus, selection and scrolling
 * survive an update.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function draw(parent, ...children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const old of parent.childNodes) spare.get(identity(old))?.push(old) ?? spare.set(identity(old), [old]);
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    if (old) update(old, fresh);
    return old ?? fresh;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Whether a <details> is open is the reader's choice.
    if (name === 'open' || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) {
    old.onclick = fresh.onclick;
    old.onsubmit = fresh.onsubmit;
  }
  draw(old, [...fresh.childNodes]);
}

/**
 * Shows a line of text, or hides its element where there is none.
 * @param {HTMLElement} element
 * @param {string | null} text
 */
export function say(element, text) {
  draw(element, text);
  element.hidden = !text;
}

/**
 * @param {string} heading
 * @param {Child[]} hint
 */
export const empty = (heading, ...hint) => h('div.empty', {}, h('b', {}, heading), h('p', {}, hint));
