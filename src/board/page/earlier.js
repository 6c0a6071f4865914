// The dialog that finds any loop that the project has had, by words and by date.

import { coalesced, get } from './api.js';
import { status } from './chip.js';
import { draw, empty, find, h, part } from './dom.js';
import { counted, dollars, moment, whereabouts } from './format.js';
import { titleOf } from './state.js';

const dialog = find('earlier-dialog', HTMLDialogElement);
const [words, from, to] = ['search', 'from', 'to'].map((name) => find(`earlier-${name}`, HTMLInputElement));

/** @type {{query: string, total: number, loops: Loop[]}} */
let found = { query: '', total: 0, loops: [] };
let wantsMore = false;

/**
 * The start of a day on the reader's clock.
 * @param {string} date
 * @param {number} daysLater
 */
function midnight(date, daysLater) {
  const at = new Date(`${date}T00:00`);
  at.setDate(at.getDate() + daysLater);
  return at.toISOString();
}

const load = coalesced(async () => {
  const asked = new URLSearchParams({ search: words.value });
  if (from.value && from.validity.valid) asked.set('from', midnight(from.value, 0));
  if (to.value && to.validity.valid) asked.set('to', midnight(to.value, 1));
  const query = String(asked);
  const known = wantsMore && query === found.query ? found.loops : [];
  wantsMore = false;
  try {
    /** @type {{total: number, loops: Loop[]}} */
    const { total, loops } = await get(`/history?${query}&skip=${known.length}`);
    found = { query, total, loops: [...known, ...loops] };
    drawFound();
  } catch (error) {
    draw(part('earlier-list'), h('p.notice.bad', {}, error instanceof Error && error.message));
  }
}, 150);

function drawFound() {
  const { total, loops } = found;
  const more = () => {
    wantsMore = true;
    load();
  };
  draw(part('earlier-count'), counted(total, 'loop'));
  draw(
    part('earlier-list'),
    loops.length ? loops.map(row) : empty('No match', 'No loop has those words on those days.'),
    total > loops.length && h('button.quiet', { onclick: more }, 'Show more'),
  );
}

/** @param {Loop} loop */
function row(loop) {
  const facts = [
    moment(loop.started_at, { withDate: true }),
    loop.tally.replace(/\.$/, ''),
    loop.cost_usd && dollars(loop.cost_usd),
  ];
  return h(
    'a.earlier',
    { 'data-key': loop.id, href: `#loop=${loop.id}`, onclick: () => dialog.close() },
    h('b', { dir: 'auto' }, titleOf(loop)),
    status(loop),
    h('span.facts', {}, [...facts, whereabouts(loop)].filter(Boolean).join(' · ')),
  );
}

export function openEarlier() {
  dialog.showModal();
  words.focus();
  load();
}

for (const field of [words, from, to]) field.addEventListener('input', load);
