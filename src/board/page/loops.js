// The row of the project's loops, wherever they run: those that are going, and those of the last day.

import { chip } from './chip.js';
import { draw, h, part } from './dom.js';
import { openEarlier } from './earlier.js';
import { counted, dollars, moment, whereabouts } from './format.js';
import { prose } from './prose.js';
import { state, titleOf } from './state.js';

/** @param {Loop[]} needy The loops that are shown above, and not again. */
export function drawLoops(needy) {
  const loops = [...state.loops, ...state.recent].filter((loop) => !needy.includes(loop));
  const hint = [
    'None now. Start a task, or type ',
    h('code', {}, '/ralph-loop'),
    ' in Claude Code, and it shows here.',
  ];
  const earlier = `Find earlier loops (${state.archived.toLocaleString('en')})`;
  draw(
    part('loops'),
    h(
      'header',
      {},
      h('h2', {}, 'Loops'),
      !loops.length && h('p', {}, needy.length ? 'No others.' : hint),
      state.archived > 0 && h('button.quiet.small', { onclick: openEarlier }, earlier),
    ),
    loops.length > 0 && h('div.tiles', {}, loops.map(tile)),
  );
}

/** @param {Loop} loop */
function tile(loop) {
  const facts = [
    loop.ended_at && moment(loop.ended_at),
    loop.cost_usd ? dollars(loop.cost_usd) : null,
    whereabouts(loop),
  ];
  const isOpen = new URLSearchParams(location.hash.slice(1)).get('loop') === loop.id;
  const tally = loop.tally || (loop.stories && `${loop.stories.passed} of ${loop.stories.total} stories pass.`);
  return h(
    'article.tile',
    { 'data-key': loop.id, 'aria-current': isOpen && 'true' },
    h('h3', { dir: 'auto' }, titleOf(loop)),
    h('p.facts', { title: tally || loop.reason }, tally || prose(loop.reason.split('\n')[0])),
    h(
      'footer',
      {},
      chip(loop),
      loop.struggle && loop.status === 'running' && h('span.tag.held', {}, 'Struggling'),
      loop.shortcuts > 0 && h('span.tag.bad', {}, counted(loop.shortcuts, 'shortcut')),
      h('span.facts', {}, facts.filter(Boolean).join(' · ')),
    ),
  );
}
