// The settings dialog. The theme belongs to this browser, and the rest to the user.

import { act } from './api.js';
import { find, part } from './dom.js';
import { state } from './state.js';

const [opens, theme] = [find('opens-terminal', HTMLInputElement), find('theme', HTMLSelectElement)];

export function enableSettings() {
  document.documentElement.dataset.theme = theme.value = localStorage.getItem('theme') ?? '';
  theme.addEventListener('change', () => {
    localStorage.setItem('theme', (document.documentElement.dataset.theme = theme.value));
  });
  opens.addEventListener('change', async () => {
    const { success } = await act('PUT', '/settings', { open_terminal: opens.checked }, { quiet: true });
    if (!success) opens.checked = state.settings.open_terminal;
  });
  part('open-settings').addEventListener('click', () => {
    opens.checked = state.settings.open_terminal;
    find('settings-dialog', HTMLDialogElement).showModal();
  });
}
