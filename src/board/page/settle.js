// Keeps a click from acting on something that it was not meant for.

import { changed } from './state.js';

/** A control that has just appeared, changed or moved takes no click for this long. */
const SETTLING_MS = 600;
/** @type {Map<string, {mark: string, isSettled: boolean}>} */
const controls = new Map();
/** The controls that one drawing has unsettled. They settle together, so that the page is drawn again only once. */
let batch = /** @type {{isSettled: boolean}[]} */ ([]);

/**
 * Whether a control has had this mark for long enough to take a click. The page is drawn again when that time is up.
 * @param {string} name
 * @param {string} mark Changes with what the control does, and with where the control is.
 * @param {{atOnce?: boolean}} [options] `atOnce` is for a control that cannot appear under the pointer.
 */
export function isSettled(name, mark, { atOnce = false } = {}) {
  const old = controls.get(name);
  if (old?.mark === mark) return old.isSettled;
  const fresh = { mark, isSettled: atOnce && !old };
  controls.set(name, fresh);
  if (fresh.isSettled) return true;
  if (batch.push(fresh) === 1) queueMicrotask(settleLater);
  return false;
}

function settleLater() {
  const unsettled = batch;
  batch = [];
  setTimeout(() => {
    for (const control of unsettled) control.isSettled = true;
    changed();
  }, SETTLING_MS);
}

/** The second click of a double click would land on whatever the first click has put in the button's place. */
export function ignoreDoubleClicks() {
  /** @param {MouseEvent} event */
  const ignore = (event) => {
    if (event.detail < 2 || !(event.target instanceof Element && event.target.closest('button'))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', ignore, { capture: true });
}
