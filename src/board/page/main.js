// Puts the page together.

import { drawColumns, focusCard } from './columns.js';
import { draw, find, h, part } from './dom.js';
import { follow } from './feed.js';
import { drawLoops } from './loops.js';
import { enableMoving } from './move.js';
import { drawNeeds, needyLoops } from './needs.js';
import { closePanel, enablePanel } from './panel.js';
import { openPrd } from './prd-dialog.js';
import { enableSettings } from './settings.js';
import { ignoreDoubleClicks } from './settle.js';
import { COLUMNS, column, matches, onChange, state } from './state.js';
import { openTask } from './task-form.js';

const filter = find('filter', HTMLInputElement);

function drawBoard() {
  const { project, approvals, problems } = state;
  const needy = needyLoops();
  const count = approvals.length + needy.length;
  document.title = `${count ? `(${count}) ` : ''}${project.name} · Ralph`;
  draw(part('project'), project.name);
  draw(
    part('problems'),
    problems.map((problem) => h('p.notice.bad', {}, problem)),
  );
  drawNeeds(needy);
  drawLoops(needy);
  drawColumns();
}

/** @param {'live' | 'lost' | 'refused'} link */
function showLink(link) {
  if (document.body.dataset.link === link) return;
  document.body.dataset.link = link;
  draw(part('link'), { live: 'Live', lost: 'Reconnecting to ralph serve…', refused: '' }[link]);
  part('locked').hidden = link !== 'refused';
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  const field = target instanceof Element ? target.closest('input, textarea, select') : null;
  if (key === 'Enter' && (event.ctrlKey || event.metaKey)) return field?.closest('form')?.requestSubmit();
  const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey && !event.isComposing;
  if (!isPlain || document.querySelector('dialog[open], .ghost') || document.body.dataset.link === 'refused') return;
  const toFirstCard = () => focusCard(COLUMNS.flatMap(([status]) => column(status)).find(matches));
  /** @type {Record<string, (() => void) | false>} */
  const actions = {
    Escape: field !== filter && closePanel,
    n: !field && (() => openTask()),
    '/': !field && (() => filter.select()),
    ArrowDown: (field === filter || target === document.body) && toFirstCard,
  };
  const action = actions[key === 'N' ? 'n' : key];
  if (!action) return;
  event.preventDefault();
  action();
}

onChange(drawBoard);
ignoreDoubleClicks();
enableMoving();
enablePanel();
enableSettings();
addEventListener('keydown', onKey);
part('new-task').addEventListener('click', () => openTask());
part('open-prd').addEventListener('click', openPrd);
filter.addEventListener('input', () => {
  state.filter = filter.value.trim();
  drawColumns();
});
for (const button of document.querySelectorAll('[data-close]')) {
  button.addEventListener('click', () => button.closest('dialog')?.close());
}
follow(showLink);
