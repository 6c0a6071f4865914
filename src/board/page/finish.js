// Finishing a task: the buttons, and the dialog that says what each action will do before it is taken.

import { act, get, route } from './api.js';
import { draw, find, h, icon, part, say } from './dom.js';
import { explain } from './finish-preview.js';
import { changed, isUnfinished, onChange, state } from './state.js';

const dialog = find('finish-dialog', HTMLDialogElement);
const proceed = find('finish-confirm', HTMLButtonElement);

/** @type {Record<FinishAction, {name: string, path: string, busy: string}>} */
const ACTIONS = {
  merge: { name: 'Merge', path: 'merge', busy: 'Merging…' },
  pull_request: { name: 'Open pull request', path: 'pull-request', busy: 'Pushing…' },
  discard: { name: 'Discard', path: 'discard', busy: 'Discarding…' },
};

/** The actions that this page has asked for and that have not been answered, by task. */
const underWay = /** @type {Map<string, FinishAction>} */ (new Map());
/** Why a task's last action failed. A merge can fail long after its dialog was closed. */
const failures = /** @type {Map<string, Outcome & {action: FinishAction}>} */ (new Map());

/**
 * What the dialog is open on. Each opening makes a new object, so that a late answer can tell that it is late.
 * @type {{id: string, action: FinishAction, preview?: Preview, problem?: string}}
 */
let view = { id: '', action: 'merge' };

/** @param {Task} task */
const canFinish = (task) => Boolean(task.loop) && !isUnfinished(task.loop) && !task.ending;

/**
 * Whether a task has work that its loop has seen through.
 * @param {Task} task
 */
export const isReady = (task) => canFinish(task) && task.loop?.status === 'completed' && task.loop.playbook !== 'plan';

/**
 * The three ways to finish a task, or what has become of its work. The element is empty while a loop is at work.
 * @param {Task} task
 */
export function finishControls(task) {
  const busy = underWay.get(task.id);
  /**
   * @param {FinishAction} action
   * @param {string} tag
   */
  const button = (action, tag) =>
    h(
      tag,
      { 'data-key': action, disabled: Boolean(busy), onclick: () => openFinish(task, action) },
      action === 'merge' && icon('merge'),
      busy === action ? ACTIONS[action].busy : `${ACTIONS[action].name}…`,
    );
  return h(
    'div.finish-controls',
    { 'data-key': 'finish' },
    canFinish(task) && [
      button('merge', isReady(task) ? 'button.primary' : 'button'),
      button('pull_request', 'button'),
      button('discard', 'button.quiet.danger'),
    ],
    outcomeOf(task),
  );
}

/**
 * The one button that a card has room for.
 * @param {Task} task
 */
export function finishButton(task) {
  const busy = underWay.get(task.id);
  if (!canFinish(task) || task.loop?.playbook === 'plan' || (task.status === 'done' && !busy)) return null;
  const name = isReady(task) ? 'Merge' : 'Finish';
  return h(
    isReady(task) ? 'button.finish.primary.small' : 'button.finish.small',
    { 'data-key': 'finish', 'aria-label': `${name} ${task.title}`, onclick: () => openFinish(task, busy ?? 'merge') },
    icon('merge'),
    busy ? ACTIONS[busy].busy : `${name}…`,
  );
}

/**
 * What has become of a task's work, and the link to its pull request.
 * @param {Task} task
 * @returns {Child}
 */
export function outcomeOf({ ending, pull_request: address }) {
  // Anyone can write a task's file, so only a web address becomes a link.
  const isLink = /^https?:\/\//.test(address ?? '');
  const link = { href: address, target: '_blank', rel: 'noreferrer', draggable: 'false', 'data-key': 'request' };
  return [
    ending === 'merged' && h('span.tag.good', { 'data-key': 'ending' }, icon('check'), 'Merged'),
    ending === 'discarded' && h('span.tag', { 'data-key': 'ending' }, 'Work discarded'),
    isLink && h('a.tag.going', link, 'Pull request'),
  ];
}

/**
 * @param {Task} task
 * @param {FinishAction} action
 */
function openFinish(task, action) {
  view = { id: task.id, action };
  dialog.showModal();
  refresh();
  part(`finish-${action}`).focus();
  if (!underWay.has(task.id)) load();
}

async function load() {
  const asked = view;
  try {
    /** @type {Preview} */
    const preview = await get(route`/tasks/${asked.id}/finish`);
    Object.assign(asked, { preview, problem: undefined });
  } catch (error) {
    Object.assign(asked, { preview: undefined, problem: error instanceof Error ? error.message : String(error) });
  }
  refresh();
}

function refresh() {
  if (!dialog.open) return;
  const { id, action, preview, problem } = view;
  const [task, busy] = [state.tasks.get(id), underWay.get(id)];
  if (!task) return dialog.close();
  draw(part('finish-title'), task.title);
  for (const name of Object.keys(ACTIONS)) {
    const choice = find(`finish-${name}`, HTMLButtonElement);
    choice.ariaPressed = String(name === action);
    choice.disabled = Boolean(busy) && name !== busy;
  }
  const obstacle = problem ?? preview?.obstacles[action];
  const last = failures.get(id);
  const failure = last?.action === action ? last : undefined;
  // Where the failure is an obstacle too, the obstacle says so in fewer words.
  say(part('finish-error'), obstacle ?? failure?.message ?? null);
  say(part('finish-output'), (!obstacle && failure?.output?.trim()) || null);
  const isChecking = busy === 'merge' && preview?.verify.length;
  say(
    part('finish-progress'),
    isChecking ? 'The checks are running. You can close this, and the merge goes on.' : null,
  );
  draw(
    part('finish-body'),
    preview ? explain(action, preview) : !problem && !busy && h('p.facts', {}, 'Reading the branch…'),
  );
  const verb = action === 'merge' && preview?.target ? `Merge into ${preview.target}` : ACTIONS[action].name;
  proceed.textContent = busy ? ACTIONS[busy].busy : verb;
  proceed.disabled = !preview || Boolean(obstacle) || Boolean(busy);
  proceed.classList.toggle('danger', action === 'discard');
  part('finish-close').textContent = busy ? 'Close' : 'Cancel';
}

async function perform() {
  const { id, action, preview } = view;
  if (!preview || underWay.has(id)) return;
  const { revision } = preview;
  underWay.set(id, action);
  failures.delete(id);
  changed();
  // A button loses the keyboard while it is disabled.
  part('finish-close').focus();
  const outcome = await act('POST', route`/tasks/${id}/${ACTIONS[action].path}`, { revision });
  if (!outcome.success) failures.set(id, { ...outcome, action });
  const isShown = dialog.open && view.id === id;
  if (isShown && !outcome.success) await load();
  underWay.delete(id);
  if (isShown && outcome.success) dialog.close();
  changed();
  dialog.scrollTop = 0;
  if (isShown && outcome.success) dispatchEvent(new CustomEvent('show-task', { detail: id }));
}

for (const action of /** @type {FinishAction[]} */ (Object.keys(ACTIONS))) {
  part(`finish-${action}`).addEventListener('click', () => {
    view.action = action;
    refresh();
  });
}
proceed.addEventListener('click', perform);
onChange(refresh);
