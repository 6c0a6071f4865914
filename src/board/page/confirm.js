// A question before something that cannot be undone.

import { find, part } from './dom.js';

const dialog = find('confirm-dialog', HTMLDialogElement);

/**
 * @param {string} heading
 * @param {string} text
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(heading, text, verb) {
  part('confirm-heading').textContent = heading;
  part('confirm-text').textContent = text;
  part('confirm').textContent = verb;
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === 'yes')));
}
