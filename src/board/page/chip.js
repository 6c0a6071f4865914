// A loop's status and iteration.

import { h } from './dom.js';
import { progress, standing } from './format.js';

/** @param {Loop} loop */
function content(loop) {
  return [h('i.dot'), standing(loop)[0], ' ', h('span.figure', {}, progress(loop))];
}

/** @param {Loop} loop */
export const status = (loop) => h(`span.chip.${standing(loop)[1]}`, {}, content(loop));

/**
 * The same as a link to the loop's panel.
 * @param {Loop} loop
 */
export function chip(loop) {
  const label = `${standing(loop)[0]}, iteration ${progress(loop).replace('/', ' of ')}. Open the loop's panel`;
  const attributes = { href: `#loop=${loop.id}`, title: loop.reason, 'aria-label': label, draggable: 'false' };
  return h(`a.chip.${standing(loop)[1]}`, attributes, content(loop));
}
