// The board as the server last told it.

/** @type {[Column, string][]} */
export const COLUMNS = [
  ['todo', 'Todo'],
  ['in_progress', 'In Progress'],
  ['done', 'Done'],
];

/** @type {Parts & {tasks: Map<string, Task>, filter: string}} */
export const state = {
  project: { name: '' },
  tasks: new Map(),
  loops: [],
  recent: [],
  archived: 0,
  approvals: [],
  problems: [],
  settings: { open_terminal: true },
  filter: '',
};

/** @type {Map<string, Task>} */
const told = new Map();
/** @type {Map<string, Pick<Task, 'status' | 'position'>>} */
const pins = new Map();

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

export function changed() {
  for (const listener of listeners) listener();
}

/**
 * @param {News} news
 * @param {boolean} isWhole
 */
export function apply({ tasks, removed, ...parts }, isWhole) {
  const gone = isWhole ? [...told.keys()] : removed;
  for (const id of gone) told.delete(id);
  for (const task of tasks) told.set(task.id, task);
  for (const id of [...gone, ...tasks.map((task) => task.id)]) settle(id);
  Object.assign(state, parts);
  changed();
}

/** @param {string} id */
function settle(id) {
  const task = told.get(id);
  if (task) state.tasks.set(id, { ...task, ...pins.get(id) });
  else state.tasks.delete(id);
}

/**
 * Shows a task in a place whatever the server says, until the function that this returns is called.
 * @param {string} id
 * @param {Pick<Task, 'status' | 'position'>} place
 */
export function pin(id, place) {
  pins.set(id, place);
  settle(id);
  changed();
  return () => {
    if (pins.get(id) !== place) return;
    pins.delete(id);
    settle(id);
    changed();
  };
}

/**
 * A column's tasks from the top, whatever the filter.
 * @param {Column} status
 */
export function column(status) {
  const tasks = [...state.tasks.values()].filter((task) => task.status === status);
  return tasks.sort((a, b) => a.position - b.position || (a.id < b.id ? -1 : 1));
}

/** @param {Task} task */
export function matches(task) {
  if (!state.filter) return true;
  const text = `${task.title} ${task.description} ${task.id}`.toLowerCase();
  return state.filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/** @param {Loop} loop */
export const taskOf = (loop) =>
  loop.run?.worktree ? [...state.tasks.values()].find((task) => task.loop?.id === loop.id) : undefined;

/** @param {Loop} loop */
export const titleOf = (loop) => taskOf(loop)?.title ?? loop.title;

/** @param {Loop | null | undefined} loop */
export const isUnfinished = (loop) => ['running', 'waiting', 'paused'].includes(loop?.status ?? '');
