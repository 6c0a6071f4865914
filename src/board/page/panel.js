// One loop up close. The address names it, as in #loop=ID, so a reload keeps it open.

import { coalesced, get, route } from './api.js';
import { changes, loadChanges, resetChanges } from './changes.js';
import { draw, empty, h, part } from './dom.js';
import { loadOutput, resetOutput } from './output.js';
import { changed, isUnfinished, onChange, state, titleOf } from './state.js';
import { drawSteering, resetSteering } from './steering.js';
import { timeline } from './timeline.js';
import { work } from './work.js';

const panel = part('panel');
const TABS = ['output', 'timeline', 'work', 'changes'];

let id = '';
let tab = 'output';
/** @type {Detail | null} */
let detail = null;
/** The loop as the board had it at the last load. */
let loaded = '';
/** @type {Element | null} */
let opener = null;

const loadDetail = coalesced(async () => {
  const asked = id;
  if (!asked) return;
  const found = await get(route`/loops/${asked}`).catch((/** @type {Error} */ error) => error);
  if (asked !== id) return;
  detail = found instanceof Error ? null : /** @type {Detail} */ (found);
  drawPanel();
  if (found instanceof Error) draw(part('panel-standing'), empty('This loop cannot be shown', found.message));
});

function refresh() {
  const now = id + JSON.stringify(state.loops.find((loop) => loop.id === id));
  if (!id || now === loaded) return;
  loaded = now;
  loadDetail();
  loadOutput();
  if (tab === 'changes') loadChanges();
}

/** @param {string} name */
function choose(name) {
  tab = name;
  drawPanel();
  part('tab').scrollTop = 0;
  if (tab === 'changes') loadChanges();
  if (tab === 'output') part('output').scrollTop = part('output').scrollHeight;
}

function drawPanel() {
  const loop = detail;
  const workName = loop?.work ? (loop.work.stories ? 'Stories' : 'Plan') : 'Task';
  const names = ['Output', 'Timeline', workName, 'Changes'];
  const button = (/** @type {string} */ name, /** @type {number} */ at) => {
    const [selected, tabindex] = [String(name === tab), name === tab ? 0 : -1];
    const attributes = { id: `tab-${name}`, role: 'tab', 'aria-selected': selected, tabindex };
    return h('button', { ...attributes, onclick: () => choose(name) }, names[at]);
  };
  draw(part('panel-title'), loop ? titleOf(loop) : `Loop ${id}`);
  drawSteering(loop);
  draw(part('tabs'), loop && TABS.map(button));
  part('output').hidden = !loop || tab !== 'output';
  part('tab').hidden = !loop || tab === 'output';
  part('tab').setAttribute('aria-labelledby', `tab-${tab}`);
  const content = { timeline, work, changes }[tab];
  draw(part('tab'), loop && content && h('div', { 'data-key': `${id} ${tab}` }, content(loop)));
}

function navigate() {
  const [before, hadFocus] = [id, panel.contains(document.activeElement)];
  id = new URLSearchParams(location.hash.slice(1)).get('loop') ?? '';
  [detail, loaded, panel.hidden] = [null, '', !id];
  resetOutput(id);
  resetChanges(id, drawPanel);
  resetSteering();
  drawPanel();
  if (id && !hadFocus) opener = document.activeElement;
  if (id) panel.focus();
  else if (before && opener instanceof HTMLElement) opener.focus();
}

function follow() {
  navigate();
  changed();
}

export function closePanel() {
  if (!id) return;
  history.pushState(null, '', location.pathname);
  follow();
}

export function enablePanel() {
  addEventListener('hashchange', follow);
  part('close-panel').addEventListener('click', closePanel);
  part('tabs').addEventListener('keydown', ({ key }) => {
    const step = { ArrowLeft: TABS.length - 1, ArrowRight: 1 }[key];
    if (!step) return;
    choose(TABS[(TABS.indexOf(tab) + step) % TABS.length]);
    part(`tab-${tab}`).focus();
  });
  // Time passes, and files change, in a turn that says nothing.
  setInterval(() => {
    if (!isUnfinished(detail) || document.hidden) return;
    loadDetail();
    if (tab === 'changes') loadChanges();
  }, 3000);
  onChange(refresh);
  navigate();
}
