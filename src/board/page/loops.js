// The row of the project's loops, wherever they run.

import { coalesced, get } from './api.js';
import { chip } from './chip.js';
import { draw, h, part } from './dom.js';
import { dollars, whereabouts } from './format.js';
import { state, titleOf } from './state.js';

const MOST_ARCHIVED = 60;
/** @type {Loop[] | null} */
let archived = null;
let loadedAt = 0;

const loadArchive = coalesced(async () => {
  loadedAt = state.archived;
  archived = await get('/loops?archived=true');
  drawLoops();
});

function toggleArchive() {
  if (!archived) return loadArchive();
  archived = null;
  return drawLoops();
}

export function drawLoops() {
  if (archived && loadedAt !== state.archived) loadArchive();
  const loops = [...state.loops, ...(archived ?? []).slice(0, MOST_ARCHIVED)];
  const toggle = { onclick: toggleArchive, 'aria-expanded': String(Boolean(archived)) };
  const hint = [
    'None now. Start a task, or type ',
    h('code', {}, '/ralph-loop'),
    ' in Claude Code, and it shows here.',
  ];
  draw(
    part('loops'),
    h(
      'header',
      {},
      h('h2', {}, 'Loops'),
      !loops.length && h('p', {}, hint),
      state.archived > 0 && h('button.quiet.small', toggle, archived ? 'Hide earlier' : `${state.archived} earlier`),
    ),
    loops.length > 0 && h('div.tiles', {}, loops.map(tile)),
  );
}

/** @param {Loop} loop */
function tile(loop) {
  const facts = [
    loop.stories && `${loop.stories.passed} of ${loop.stories.total} stories`,
    loop.cost_usd ? dollars(loop.cost_usd) : null,
    whereabouts(loop),
  ];
  return h(
    'article.tile',
    { 'data-key': loop.id, 'aria-current': location.hash === `#loop=${loop.id}` && 'true' },
    h('h3', { dir: 'auto' }, titleOf(loop)),
    h(
      'footer',
      {},
      chip(loop),
      loop.struggle && loop.status === 'running' && h('span.tag.held', {}, 'Struggling'),
      h('span.facts', {}, facts.filter(Boolean).join(' · ')),
    ),
  );
}
