// Short messages in the corner.

import { h, icon, part } from './dom.js';

const MOST = 3;
const tray = part('toasts');

// A dialog ends above the toasts, so that they never cover its buttons.
new ResizeObserver(() => {
  document.documentElement.style.setProperty('--toast-room', `${tray.offsetHeight}px`);
}).observe(tray);

/**
 * Tells a screen reader alone.
 * @param {string} text
 */
export function announce(text) {
  part('spoken').textContent = text;
}

/**
 * A command to paste, with a button that copies it.
 * @param {string} command
 */
export function pasteable(command, purpose = 'To watch in a terminal, run') {
  /** @param {MouseEvent} event */
  const copy = ({ currentTarget: button }) => {
    if (!(button instanceof HTMLElement)) return;
    getSelection()?.selectAllChildren(button.previousSibling ?? button);
    navigator.clipboard.writeText(command).then(
      () => (button.textContent = 'Copied'),
      () => announce('The command is selected, ready to copy.'),
    );
  };
  const button = h('button.small', { type: 'button', onclick: copy }, 'Copy');
  return h('div.command', {}, purpose && h('p.facts', {}, purpose), h('code', {}, command), button);
}

/**
 * An outcome's first line, without the command that the page shows in its own way.
 * @param {Outcome} outcome
 */
export const gist = ({ message, command }) => message.split('\n')[0].replace(` To watch, run: ${command}`, '');

/**
 * The command to paste, where the outcome offers one.
 * @param {Outcome} outcome
 */
export const offered = ({ message, command }) => (command && message.includes(command) ? command : null);

/** @param {Outcome} outcome */
export function toast(outcome) {
  const command = offered(outcome);
  const element = h(
    outcome.success ? 'div.toast' : 'div.toast.bad',
    {},
    h('div', {}, h('p', {}, gist(outcome)), command && pasteable(command)),
    h('button.quiet.square', { 'aria-label': 'Dismiss', onclick: () => element.remove() }, icon('close')),
  );
  const fade = () => (element.matches(':hover, :focus-within') ? setTimeout(fade, 1000) : element.remove());
  setTimeout(fade, outcome.success && !command ? 5000 : 12000);
  tray.append(element);
  if (tray.children.length > MOST) tray.firstChild?.remove();
  // Showing it again puts it above a dialog that has opened since.
  tray.togglePopover(false);
  tray.togglePopover(true);
  announce(gist(outcome));
}
