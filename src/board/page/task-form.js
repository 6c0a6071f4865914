// The form that makes, changes and deletes a task.

import { act, get, route } from './api.js';
import { confirmed } from './confirm.js';
import { draw, find, h, part, say } from './dom.js';
import { COLUMNS, column, matches } from './state.js';
import { toast } from './toast.js';

/** @typedef {{title: string, description: string, status: string, ralph_enabled: boolean}} Values */
/** @typedef {keyof Values} Field */

const dialog = find('task-dialog', HTMLDialogElement);
const [title, enabled, immediately] = ['title', 'ralph-enabled', 'start-immediately'].map((id) =>
  find(id, HTMLInputElement),
);
const description = find('description', HTMLTextAreaElement);
const status = find('status', HTMLSelectElement);
const save = find('save-task', HTMLButtonElement);
/** @type {Values} */
const BLANK = { title: '', description: '', status: 'todo', ralph_enabled: false };
/** @type {Record<Field, string>} */
const NAMES = { title: 'title', description: 'description', status: 'column', ralph_enabled: 'Ralph Mode' };
const FIELDS = /** @type {Field[]} */ (Object.keys(NAMES));

/** @type {Task | undefined} */
let editing;
/** The task as it was when the person began to edit it, and the same as the form's fields hold it. */
let [original, opened] = [BLANK, BLANK];
/**
 * What was typed and not saved, by task, so that a stray Esc loses nothing. A new task has the empty id.
 * @type {Map<string, {original: Values, opened: Values, typed: Values}>}
 */
const drafts = new Map();

/** @returns {Values} */
const values = () => ({
  title: title.value,
  description: description.value,
  status: status.value,
  ralph_enabled: enabled.checked,
});

/** @param {Values} given */
function fill(given) {
  ({
    title: title.value,
    description: description.value,
    status: status.value,
    ralph_enabled: enabled.checked,
  } = given);
}

/** The fields that the person has changed. Only these are sent, so a change to any other stays. */
const edited = () => FIELDS.filter((field) => values()[field] !== opened[field]);

/**
 * @param {Values} source
 * @param {Field[]} fields
 */
const only = (source, fields) => Object.fromEntries(fields.map((field) => [field, source[field]]));

function keepDraft() {
  if (edited().length) drafts.set(editing?.id ?? '', { original, opened, typed: values() });
  else drafts.delete(editing?.id ?? '');
}

/** @param {Task} [task] */
export function openTask(task) {
  editing = task;
  original = task ?? BLANK;
  fill(original);
  opened = values();
  const draft = drafts.get(task?.id ?? '');
  if (draft) {
    const fields = FIELDS.filter((field) => draft.typed[field] !== draft.opened[field]);
    fill({ ...opened, ...only(draft.typed, fields) });
    original = { ...original, ...only(draft.original, fields) };
    opened = { ...opened, ...only(draft.opened, fields) };
  }
  immediately.checked = false;
  part('task-heading').textContent = task ? 'Edit task' : 'New task';
  part('status-field').hidden = part('delete-task').hidden = !task;
  say(part('task-error'), null);
  draw(part('task-note'), task && draft && h('p.notice.held', {}, 'This edit is not saved yet. Cancel drops it.'));
  showChoices();
  dialog.showModal();
}

function showChoices() {
  immediately.checked &&= enabled.checked;
  part('start-field').hidden = Boolean(editing) || !enabled.checked;
  const verb = dialog.querySelector('.conflict') ? 'Save mine over it' : 'Save';
  save.textContent = editing ? verb : immediately.checked ? 'Create and start' : 'Create task';
}

/** @param {Promise<Outcome>} action */
async function finish(action) {
  const id = editing?.id ?? '';
  save.disabled = true;
  const outcome = await action;
  save.disabled = false;
  say(part('task-error'), outcome.success ? null : outcome.message);
  if (outcome.success) {
    drafts.delete(id);
    dialog.close();
  }
  return outcome;
}

/** @param {string | undefined} id */
const showTask = (id) => dispatchEvent(new CustomEvent('show-task', { detail: id }));

async function create() {
  const body = { ...values(), start_ralph_immediately: immediately.checked };
  const outcome = await finish(act('POST', '/tasks', body, { quiet: true }));
  if (!outcome.success) return;
  showTask(outcome.id);
  if (body.start_ralph_immediately) toast({ ...outcome, success: !outcome.error });
}

/** @param {Task} task */
async function update(task) {
  const [path, fields] = [route`/tasks/${task.id}`, edited()];
  const body = { ...only(values(), fields), was: only(original, fields) };
  if ((await finish(act('PATCH', path, body, { quiet: true }))).success) return;
  /** @type {Task | null} */
  const current = await get(path).catch(() => null);
  if (current && editing === task)
    showConflict(
      current,
      fields.filter((field) => current[field] !== original[field]),
    );
}

/**
 * Shows what the task's file has in the fields that were changed on both sides. The next Save replaces just that.
 * @param {Values} current
 * @param {Field[]} fields
 */
function showConflict(current, fields) {
  if (!fields.length) return;
  original = { ...original, ...only(current, fields) };
  opened = { ...opened, ...only(current, fields) };
  keepDraft();
  const takeTheirs = () => {
    fill({ ...values(), ...only(current, fields) });
    keepDraft();
    draw(part('task-note'));
    showChoices();
    save.focus();
  };
  const words = {
    ...current,
    status: new Map(/** @type {[string, string][]} */ (COLUMNS)).get(current.status),
    ralph_enabled: current.ralph_enabled ? 'On' : 'Off',
  };
  say(part('task-error'), null);
  draw(
    part('task-note'),
    h(
      'div.notice.held.conflict',
      { role: 'alert' },
      fields.map((field) => [
        h('p', {}, `The ${NAMES[field]} changed while you were editing, so nothing was saved. It is now:`),
        h('pre', { dir: 'auto' }, words[field]),
      ]),
      h('button.small', { type: 'button', onclick: takeTheirs }, 'Use this in place of mine'),
    ),
  );
  showChoices();
  part('task-note').scrollIntoView({ block: 'nearest' });
}

part('task-form').addEventListener('input', () => {
  showChoices();
  keepDraft();
});

part('task-form').addEventListener('submit', (event) => {
  event.preventDefault();
  if (save.disabled) return;
  if (editing) update(editing);
  else create();
});

dialog.addEventListener('cancel', () => {
  if (editing && edited().length) toast({ success: true, message: 'Your edit is not saved. Open the task to go on.' });
});

part('cancel-task').addEventListener('click', () => {
  if (editing) drafts.delete(editing.id);
  dialog.close();
});

part('delete-task').addEventListener('click', async () => {
  const task = editing;
  if (!task) return;
  const branch = !task.ending && task.loop?.run?.worktree?.branch;
  const text = `“${task.title}” and its file will be gone.${branch ? ` The branch ${branch} stays.` : ''}`;
  if (!(await confirmed('Delete this task?', text, 'Delete'))) return;
  const cards = column(task.status).filter(matches);
  const at = cards.findIndex((other) => other.id === task.id);
  const neighbour = cards[at + 1] ?? cards[at - 1];
  if (!(await finish(act('DELETE', route`/tasks/${task.id}`))).success) return;
  // The keyboard would go back to the card, which is gone.
  if (neighbour) showTask(neighbour.id);
  else part('new-task').focus();
});
