// Figures and states in words.

const TIME = new Intl.DateTimeFormat([], { timeStyle: 'short' });
const DATE_AND_TIME = new Intl.DateTimeFormat([], { timeStyle: 'short', dateStyle: 'medium' });

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** @param {number} seconds */
export function span(seconds) {
  const whole = Math.round(seconds);
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

/** @param {number} amount */
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 3 : 2)}`;

/**
 * A time on the reader's clock, with its date unless that is today. Another program may have written the time, so
 * one that cannot be read gives no text.
 * @param {string | null} time
 * @param {{withDate?: boolean}} [options]
 */
export function moment(time, { withDate } = {}) {
  const at = new Date(time ?? NaN);
  if (Number.isNaN(at.getTime())) return '';
  const isToday = at.toDateString() === new Date().toDateString();
  return (isToday && !withDate ? TIME : DATE_AND_TIME).format(at);
}

/** @type {Record<Situation, [string, string]>} */
const SITUATIONS = {
  working: ['Running', 'going'],
  waiting: ['Waiting', 'going'],
  needs_approval: ['Needs approval', 'held'],
  needs_permission: ['Needs permission', 'held'],
  undriven: ['Not running', 'held'],
  paused: ['Paused', 'plain'],
  interrupted: ['Interrupted', 'held'],
  blocked: ['Has a question', 'held'],
  stuck: ['Stuck', 'held'],
  limit_reached: ['Limit reached', 'held'],
  failed: ['Failed', 'bad'],
  completed: ['Completed', 'good'],
  turn_ended: ['Turn ended', 'good'],
  cancelled: ['Cancelled', 'plain'],
};

/**
 * A loop's situation in a word or two, and the tone to show it in.
 * @param {Loop} loop
 * @returns {[string, string]}
 */
export function standing({ stopping, situation, playbook }) {
  if (stopping) return ['Stopping', 'held'];
  if (situation === 'working' && playbook) return [playbook === 'plan' ? 'Planning' : 'Building', 'going'];
  if (situation === 'completed' && playbook === 'plan') return ['Planned', 'good'];
  return SITUATIONS[situation];
}

/** @param {Loop} loop */
export const progress = (loop) => `${loop.current_iteration}${loop.max_iterations ? `/${loop.max_iterations}` : ''}`;

/**
 * Where a loop works.
 * @param {Loop} loop
 */
export function whereabouts({ run, session_id: session }) {
  if (run) return run.worktree?.branch ?? 'ralph run';
  return session ? 'Claude Code' : 'No session';
}
