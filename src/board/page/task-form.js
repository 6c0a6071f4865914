// The form that makes, changes and deletes a task.

import { act, route } from './api.js';
import { confirmed } from './confirm.js';
import { find, part, say } from './dom.js';
import { toast } from './toast.js';

const dialog = find('task-dialog', HTMLDialogElement);
const [title, enabled, immediately] = ['title', 'ralph-enabled', 'start-immediately'].map((id) =>
  find(id, HTMLInputElement),
);
const description = find('description', HTMLTextAreaElement);
const status = find('status', HTMLSelectElement);
const save = find('save-task', HTMLButtonElement);
const BLANK = { title: '', description: '', status: 'todo', ralph_enabled: false };

/** @type {Task | undefined} */
let editing;
/** What was typed for a new task, so that a stray Esc loses nothing. */
let draft = BLANK;

const values = () => ({
  title: title.value,
  description: description.value,
  status: status.value,
  ralph_enabled: enabled.checked,
});
let opened = BLANK;

/** @param {Task} [task] */
export function openTask(task) {
  editing = task;
  ({
    title: title.value,
    description: description.value,
    status: status.value,
    ralph_enabled: enabled.checked,
  } = task ?? draft);
  opened = values();
  immediately.checked = false;
  part('task-heading').textContent = task ? 'Edit task' : 'New task';
  part('status-field').hidden = part('delete-task').hidden = !task;
  say(part('task-error'), null);
  showChoices();
  dialog.showModal();
}

function showChoices() {
  immediately.checked &&= enabled.checked;
  part('start-field').hidden = Boolean(editing) || !enabled.checked;
  save.textContent = editing ? 'Save' : immediately.checked ? 'Create and start' : 'Create task';
}

/** Only what the person changed is sent, so a change to the file in the meantime stays. */
function edits() {
  const before = new Map(Object.entries(opened));
  return Object.fromEntries(Object.entries(values()).filter(([name, value]) => value !== before.get(name)));
}

/** @param {Promise<Outcome>} action */
async function finish(action) {
  save.disabled = true;
  const outcome = await action;
  save.disabled = false;
  say(part('task-error'), outcome.success ? null : outcome.message);
  if (outcome.success) dialog.close();
  return outcome;
}

async function create() {
  const body = { ...values(), start_ralph_immediately: immediately.checked };
  const outcome = await finish(act('POST', '/tasks', body, { quiet: true }));
  if (!outcome.success) return;
  draft = BLANK;
  if (body.start_ralph_immediately) toast({ ...outcome, success: !outcome.error });
}

part('task-form').addEventListener('input', () => {
  showChoices();
  if (!editing) draft = values();
});

part('task-form').addEventListener('submit', (event) => {
  event.preventDefault();
  if (save.disabled) return;
  if (editing) finish(act('PATCH', route`/tasks/${editing.id}`, edits(), { quiet: true }));
  else create();
});

part('delete-task').addEventListener('click', async () => {
  if (!editing) return;
  const branch = editing.loop?.run?.worktree?.branch;
  const text = `“${editing.title}” and its file will be gone.${branch ? ` The branch ${branch} stays.` : ''}`;
  if (await confirmed('Delete this task?', text, 'Delete')) finish(act('DELETE', route`/tasks/${editing.id}`));
});
