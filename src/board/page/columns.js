// The three columns and their cards.

import { act, route } from './api.js';
import { chip } from './chip.js';
import { draw, empty, h, icon, part } from './dom.js';
import { openRalph } from './ralph-dialog.js';
import { COLUMNS, column, isUnfinished, matches, state } from './state.js';
import { openTask } from './task-form.js';

/** A column draws this many cards, and as many again when its end comes into view. */
const PAGE = 15;
const shown = { todo: PAGE, in_progress: PAGE, done: PAGE };
/** @type {Set<string>} */
const starting = new Set();

const HINTS = {
  todo: ['Nothing to do', 'Press N to add a task.'],
  in_progress: ['Nothing in progress', 'A task moves here when you start it.'],
  done: ['Nothing done yet', 'Drag a task here once you are happy with its branch.'],
};

const ends = new IntersectionObserver((entries) => {
  for (const { isIntersecting, target } of entries) {
    if (isIntersecting && target instanceof HTMLElement) target.click();
  }
});

export function drawColumns() {
  draw(
    part('columns'),
    COLUMNS.map(([status, name]) => lane(status, name)),
  );
  ends.disconnect();
  for (const more of document.querySelectorAll('.more')) ends.observe(more);
}

/**
 * Makes sure that a task's card is drawn, and puts the keyboard on it.
 * @param {Task | undefined} task
 */
export function focusCard(task) {
  if (!task) return;
  const needed =
    column(task.status)
      .filter(matches)
      .findIndex((it) => it.id === task.id) + 1;
  if (needed > shown[task.status]) {
    shown[task.status] = needed;
    drawColumns();
  }
  const title = document.querySelector(`.card[data-key="${CSS.escape(task.id)}"] .title`);
  if (title instanceof HTMLElement) title.focus();
}

/**
 * @param {Column} status
 * @param {string} name
 */
function lane(status, name) {
  const tasks = column(status).filter(matches);
  const hidden = tasks.length - shown[status];
  const more = () => {
    shown[status] += PAGE;
    drawColumns();
  };
  return h(
    'section.column',
    { 'data-key': status, 'aria-label': name },
    h('h2', {}, h('i.mark'), name, ' ', h('span.count', {}, tasks.length)),
    h(
      'div.cards',
      {},
      tasks.slice(0, shown[status]).map(card),
      hidden > 0 && h('button.quiet.more', { onclick: more }, `${hidden} more`),
      !tasks.length && vacancy(status),
    ),
  );
}

/** @param {Column} status */
function vacancy(status) {
  if (state.filter) return empty('No match', 'No task here has those words.');
  if (status !== 'todo' || state.tasks.size) return empty(HINTS[status][0], HINTS[status][1]);
  return empty(
    'Add your first task',
    'Each task gets a git branch and worktree of its own, so an agent can work on it while you carry on.',
    h('button', { onclick: () => openTask() }, icon('plus'), 'New task'),
  );
}

/** @param {Task} task */
function card(task) {
  /** @param {MouseEvent} event */
  const onclick = ({ target }) => {
    if (target instanceof Element && !target.closest('footer a, footer button')) openTask(task);
  };
  return h(
    'article.card',
    { 'data-key': task.id, onclick },
    h('h3', {}, h('button.title', { dir: 'auto' }, task.title)),
    task.description && h('p.excerpt', { dir: 'auto' }, task.description.slice(0, 300)),
    task.error && h('p.notice.bad', {}, task.error),
    h('footer', {}, task.ralph_enabled ? badge(task) : runButton(task), task.loop && chip(task.loop)),
  );
}

/** @param {Task} task */
function badge(task) {
  const attributes = { 'aria-label': `Ralph controls for ${task.title}`, onclick: () => openRalph(task) };
  return h('button.badge', attributes, icon('loop'), 'Ralph');
}

/** @param {Task} task */
function runButton(task) {
  const onclick = async () => {
    starting.add(task.id);
    drawColumns();
    await act('POST', route`/tasks/${task.id}/run`);
    starting.delete(task.id);
    drawColumns();
  };
  const disabled = starting.has(task.id) || isUnfinished(task.loop);
  const attributes = { 'aria-label': `Run ${task.title}`, title: 'One turn of the agent', disabled, onclick };
  return h('button.run.small', attributes, icon('play'), 'Run');
}
