// The three columns and their cards.

import { act, route } from './api.js';
import { chip } from './chip.js';
import { draw, empty, find, h, icon, part } from './dom.js';
import { finishButton, isReady, outcomeOf } from './finish.js';
import { openRalph } from './ralph-dialog.js';
import { COLUMNS, column, isUnfinished, matches, onChange, state } from './state.js';
import { openTask } from './task-form.js';

/** A column draws this many cards, and as many again when its end comes into view. */
const PAGE = 15;
const shown = { todo: PAGE, in_progress: PAGE, done: PAGE };
/** @type {Set<string>} */
const starting = new Set();
/** How long a card that the page has gone to stays marked. */
const FRESH_MS = 2500;
/** The card that is marked. */
let fresh = '';
/** The task that the page will go to as soon as the server tells of it. */
let awaited = '';
/** The tasks of the last drawing, or null before the first. */
let known = /** @type {Set<string> | null} */ (null);
/** The new tasks whose cards have not been in view yet. */
const unseen = /** @type {Set<string>} */ (new Set());

const HINTS = {
  todo: ['Nothing to do', 'Press N to add a task.'],
  in_progress: ['Nothing in progress', 'A task moves here when you start it.'],
  done: ['Nothing done yet', 'A task moves here when you merge it.'],
};

const ends = new IntersectionObserver((entries) => {
  for (const { isIntersecting, target } of entries) {
    if (isIntersecting && target instanceof HTMLElement) target.click();
  }
});

/** @param {string} id */
const cardOf = (id) => document.querySelector(`.card[data-key="${CSS.escape(id)}"]`);

/** @param {string} id */
function isInView(id) {
  const element = cardOf(id);
  if (!element?.parentElement) return false;
  const { top, bottom } = element.getBoundingClientRect();
  const frames = [element.parentElement, part('main')].map((frame) => frame.getBoundingClientRect());
  return frames.every((frame) => bottom > frame.top + 20 && top < frame.bottom - 20);
}

/** Forgets the new tasks that are in view or gone, and tells whether there were any. */
function forgetSeen() {
  const seen = [...unseen].filter((id) => !state.tasks.has(id) || isInView(id));
  for (const id of seen) unseen.delete(id);
  return seen.length > 0;
}

export function drawColumns() {
  for (const id of state.tasks.keys()) {
    if (known && !known.has(id)) unseen.add(id);
  }
  known = new Set(state.tasks.keys());
  const drawLanes = () =>
    draw(
      part('columns'),
      COLUMNS.map(([status, name]) => lane(status, name)),
    );
  drawLanes();
  if (forgetSeen()) drawLanes();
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
  const title = cardOf(task.id)?.querySelector('.title');
  if (title instanceof HTMLElement) title.focus();
}

/**
 * Brings a task's card into view and marks it, even if the filter hid it or the server has yet to tell of it.
 * @param {string} id
 */
function showTask(id) {
  const task = state.tasks.get(id);
  awaited = task ? '' : id;
  if (!task) return;
  if (!matches(task)) find('filter', HTMLInputElement).value = state.filter = '';
  fresh = id;
  unseen.delete(id);
  drawColumns();
  focusCard(task);
  cardOf(id)?.scrollIntoView({ block: 'nearest' });
  setTimeout(() => {
    if (fresh !== id) return;
    fresh = '';
    cardOf(id)?.classList.remove('fresh');
  }, FRESH_MS);
}

// The dialogs cannot import this module, which imports them, so they ask with an event.
addEventListener('show-task', (event) => event instanceof CustomEvent && showTask(event.detail));
addEventListener('scroll', () => forgetSeen() && drawColumns(), { capture: true, passive: true });
onChange(() => {
  if (awaited) showTask(awaited);
  // A marked card that has moved to another column is a new element, which has lost the keyboard.
  else if (state.tasks.has(fresh))
    queueMicrotask(() => document.activeElement === document.body && focusCard(state.tasks.get(fresh)));
});

/**
 * @param {Column} status
 * @param {string} name
 */
function lane(status, name) {
  const tasks = column(status).filter(matches);
  const hidden = tasks.length - shown[status];
  const arrivals = [...unseen].filter((id) => state.tasks.get(id)?.status === status);
  const more = () => {
    shown[status] += PAGE;
    drawColumns();
  };
  return h(
    'section.column',
    { 'data-key': status, 'aria-label': name },
    h(
      'h2',
      {},
      h('i.mark'),
      name,
      ' ',
      h('span.count', {}, tasks.length),
      arrivals.length > 0 &&
        h('button.arrivals.primary.small', { onclick: () => showTask(arrivals[0]) }, `${arrivals.length} new`),
    ),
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
    if (target instanceof Element && !target.closest('footer a, footer button, .notice button')) openTask(task);
  };
  return h(
    `article.card${isReady(task) && task.status !== 'done' ? '.ready' : ''}${task.id === fresh ? '.fresh' : ''}`,
    { 'data-key': task.id, onclick },
    h('h3', {}, h('button.title', { dir: 'auto' }, task.title)),
    task.description && h('p.excerpt', { dir: 'auto' }, task.description.slice(0, 300)),
    task.error && startError(task),
    h(
      'footer',
      {},
      task.ralph_enabled ? badge(task) : runButton(task),
      // A discarded loop says nothing about the task any more.
      task.loop && task.ending !== 'discarded' && chip(task.loop),
      outcomeOf(task),
      finishButton(task),
    ),
  );
}

/** @param {Task} task */
function startError(task) {
  const onclick = async () => {
    focusCard(task);
    await act('PATCH', route`/tasks/${task.id}`, { dismiss_error: true, was: { error: task.error } }, { quiet: true });
  };
  return h(
    'div.notice.bad.start-error',
    {},
    h('span', {}, task.error),
    h('button.quiet.square', { 'aria-label': 'Dismiss this error', onclick }, icon('close')),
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
    await act('POST', route`/tasks/${task.id}/run`, { needs_promise: false });
    starting.delete(task.id);
    drawColumns();
  };
  const disabled = starting.has(task.id) || isUnfinished(task.loop);
  const attributes = { 'aria-label': `Run ${task.title}`, title: 'One turn of the agent', disabled, onclick };
  return h('button.run.small', attributes, icon('play'), 'Run');
}
