// Figures and states in words.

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
 * A time on the reader's clock, with its date unless that is today.
 * @param {string} time
 */
export function moment(time) {
  const at = new Date(time);
  const isToday = at.toDateString() === new Date().toDateString();
  return at.toLocaleString([], { timeStyle: 'short', dateStyle: isToday ? undefined : 'medium' });
}

/**
 * A run of one turn, as Run starts it. Its limit is how it is meant to end.
 * @param {Loop} loop
 */
export const isTurn = (loop) => Boolean(loop.run?.worktree) && !loop.playbook && loop.max_iterations === 1;

/**
 * A loop's status in a word or two, and the tone to show it in.
 * @param {Loop} loop
 * @returns {[string, string]}
 */
export function standing(loop) {
  if (loop.stopping) return ['Stopping', 'held'];
  switch (loop.status) {
    case 'running':
      return [loop.playbook ? { plan: 'Planning', build: 'Building' }[loop.playbook] : 'Running', 'going'];
    case 'waiting':
      return [loop.waiting_for === 'approval' ? 'Needs approval' : 'Waiting', 'held'];
    case 'paused':
      return ['Paused', 'held'];
    case 'completed':
      return [loop.playbook === 'plan' ? 'Planned' : 'Completed', 'good'];
    case 'limit_reached':
      return isTurn(loop) ? ['Turn ended', 'good'] : ['Limit reached', 'held'];
    case 'cancelled':
      return ['Cancelled', 'plain'];
    case 'error':
      return ['Failed', 'bad'];
  }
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
