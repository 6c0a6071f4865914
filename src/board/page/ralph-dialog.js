// A Ralph task's controls.

import { act, route } from './api.js';
import { chip } from './chip.js';
import { draw, find, h, icon, part, say } from './dom.js';
import { isUnfinished, onChange, state } from './state.js';
import { gist, offered, pasteable } from './toast.js';

const dialog = find('ralph-dialog', HTMLDialogElement);
const STEPS = /** @type {const} */ ([
  ['plan', 'Plan'],
  ['build', 'Build'],
]).map(([mode, name]) => ({
  mode,
  name,
  limit: find(`${mode}-limit`, HTMLInputElement),
  button: find(`start-${mode}`, HTMLButtonElement),
}));

let id = '';
let isBusy = false;
/** @type {Outcome | null} */
let last = null;

/** @param {Task} task */
export function openRalph(task) {
  [id, last] = [task.id, task.error ? { success: false, message: task.error } : null];
  for (const { mode, limit } of STEPS) limit.value = String(task[`${mode}_iterations`]);
  dialog.showModal();
  refresh();
  refocus();
}

/** Puts the keyboard on what is likeliest to come next. */
function refocus() {
  const next = dialog.querySelector('button.primary:enabled') ?? part('open-terminal');
  if (dialog.open && next instanceof HTMLElement) next.focus();
}

function refresh() {
  const task = state.tasks.get(id);
  if (!dialog.open) return;
  if (!task) return dialog.close();
  const { loop } = task;
  const isPlanned = loop?.playbook === 'build' || (loop?.playbook === 'plan' && loop.status === 'completed');
  draw(part('ralph-title'), task.title);
  draw(
    part('ralph-standing'),
    loop
      ? [chip(loop), h('span.where', {}, icon('branch'), loop.run?.worktree?.branch), h('p', {}, loop.reason)]
      : h('p', {}, 'Not started yet. The first run gives this task a branch and worktree of its own.'),
  );
  for (const { mode, name, limit, button } of STEPS) {
    button.textContent = `Start ${name} (${limit.value === '0' ? 'no limit' : limit.value})`;
    button.classList.toggle('primary', isPlanned === (mode === 'build'));
    button.disabled = isBusy || isUnfinished(loop);
  }
  find('stop', HTMLButtonElement).disabled = isBusy || !isUnfinished(loop) || Boolean(loop?.stopping);
  find('open-terminal', HTMLButtonElement).disabled = isBusy || !loop;
  const command = last && offered(last);
  say(part('ralph-error'), last && !last.success ? gist(last) : null);
  draw(part('ralph-command'), command && pasteable(command));
}

/**
 * @param {string} action
 * @param {object} [body]
 */
async function perform(action, body) {
  const asked = id;
  [isBusy, last] = [true, null];
  refresh();
  const outcome = await act('POST', route`/tasks/${id}/ralph/${action}`, body);
  [isBusy, last] = [false, asked === id ? outcome : last];
  refresh();
  // A button loses the keyboard while it is disabled.
  if (outcome.loop_id) part('open-terminal').focus();
  else refocus();
}

for (const { mode, limit } of STEPS) {
  limit.addEventListener('input', refresh);
  part(`${mode}-form`).addEventListener('submit', (event) => {
    event.preventDefault();
    perform(`start-${mode}`, { max_iterations: limit.valueAsNumber });
  });
}
part('stop').addEventListener('click', () => perform('stop'));
part('open-terminal').addEventListener('click', () => perform('open-terminal'));
part('ralph-standing').addEventListener('click', ({ target }) => {
  if (target instanceof Element && target.closest('a')) dialog.close();
});
onChange(refresh);
