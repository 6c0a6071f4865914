// A Ralph task's controls.

import { act, route } from './api.js';
import { chip } from './chip.js';
import { draw, find, h, icon, part, say } from './dom.js';
import { finishControls, isReady } from './finish.js';
import { isUnfinished, onChange, state } from './state.js';
import { resumeControl } from './steering.js';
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
/** @type {Promise<unknown>} */
let saving = Promise.resolve();

/** @param {Task} task */
export function openRalph(task) {
  [id, last] = [task.id, null];
  for (const { mode, limit } of STEPS) limit.value = limit.defaultValue = String(task[`${mode}_iterations`]);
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
  // The plan and the branch of a task that was merged or discarded are gone.
  const loop = task.ending ? null : task.loop;
  const isPlanned = loop?.playbook === 'build' || (loop?.playbook === 'plan' && loop.status === 'completed');
  draw(part('ralph-title'), task.title);
  draw(
    part('ralph-standing'),
    loop
      ? [chip(loop), h('span.where', {}, icon('branch'), loop.run?.worktree?.branch), h('p', {}, loop.reason)]
      : h(
          'p',
          {},
          `${task.ending ? 'The next' : 'Not started yet. The first'} run gives this task a branch and worktree of its own.`,
        ),
  );
  draw(part('ralph-next'), loop && resumeControl(loop), finishControls(task));
  for (const { mode, name, limit, button } of STEPS) {
    button.textContent = `Start ${name} (${limit.value === '0' ? 'no limit' : limit.value})`;
    button.classList.toggle('primary', !isReady(task) && !loop?.resume && isPlanned === (mode === 'build'));
    button.disabled = isBusy || isUnfinished(loop);
  }
  find('stop', HTMLButtonElement).disabled = isBusy || !isUnfinished(loop) || Boolean(loop?.stopping);
  find('open-terminal', HTMLButtonElement).disabled = isBusy || !task.loop;
  const command = last && offered(last);
  say(part('ralph-error'), last && !last.success ? gist(last) : task.error);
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

/**
 * Saves a limit that the person has changed, whether or not a run is started with it.
 * @param {'plan' | 'build'} mode
 * @param {HTMLInputElement} limit
 */
function keepLimit(mode, limit) {
  if (!limit.checkValidity() || limit.value === limit.defaultValue) return;
  limit.defaultValue = limit.value;
  const [path, body] = [route`/tasks/${id}`, { [`${mode}_iterations`]: limit.valueAsNumber }];
  // One after the other, so that the last value is the one that stays.
  saving = saving.then(() => act('PATCH', path, body, { quiet: true }));
}

for (const { mode, limit } of STEPS) {
  limit.addEventListener('input', refresh);
  limit.addEventListener('change', () => keepLimit(mode, limit));
  // Esc closes the dialog with no change event for the field that has the keyboard.
  dialog.addEventListener('cancel', () => keepLimit(mode, limit));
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
addEventListener('show-task', () => dialog.close(), { capture: true });
onChange(refresh);
