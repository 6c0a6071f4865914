// One loop up close. The address names it, as in #loop=ID, so a reload keeps it open.

import { coalesced, get, route } from './api.js';
import { changes, loadChanges, resetChanges } from './changes.js';
import { draw, empty, h, part } from './dom.js';
import { loadOutput, resetOutput } from './output.js';
import { loadReport, report, resetReport } from './report.js';
import { changed, isUnfinished, onChange, state, titleOf } from './state.js';
import { drawSteering, resetSteering } from './steering.js';
import { resetTimeline, timeline } from './timeline.js';
import { work } from './work.js';

const panel = part('panel');
const TABS = ['report', 'output', 'timeline', 'work', 'changes'];

let id = '';
/** Empty until the loop is known, unless the address names a tab. */
let tab = '';
/** @type {Detail | null} */
let detail = null;
let problem = '';
/** The loop as the board had it at the last load. */
let loaded = '';
/** @type {Element | null} */
let opener = null;

const loadDetail = coalesced(async () => {
  const asked = id;
  if (!asked) return;
  const found = await get(route`/loops/${asked}`).catch((/** @type {Error} */ error) => error);
  if (asked !== id) return;
  // While the server is away, the panel keeps what it last knew.
  if (found instanceof Error && detail && found.cause !== 404) return;
  detail = found instanceof Error ? null : /** @type {Detail} */ (found);
  if (detail && !tab) choose(detail.ended_at || detail.needs_person ? 'report' : 'output');
  problem = found instanceof Error ? found.message : '';
  drawPanel();
});

function loadTab() {
  if (tab === 'report') loadReport();
  if (tab === 'changes') loadChanges();
}

function refresh() {
  if (!id) return;
  const now = id + JSON.stringify([...state.loops, ...state.recent].find((loop) => loop.id === id));
  drawPanel();
  if (now === loaded) return;
  loaded = now;
  loadDetail();
  loadOutput();
  loadTab();
}

/** @param {string} name */
function choose(name) {
  tab = name;
  drawPanel();
  part('tab').scrollTop = 0;
  loadTab();
  if (tab === 'output') part('output').scrollTop = part('output').scrollHeight;
}

function drawPanel() {
  const loop = detail;
  const names = [
    'Report',
    'Output',
    'Timeline',
    loop?.completion_strategy === 'checklist' ? 'Plan' : 'Task',
    'Changes',
  ];
  const button = (/** @type {string} */ name, /** @type {number} */ at) => {
    const [selected, tabindex] = [String(name === tab), name === tab ? 0 : -1];
    const attributes = { id: `tab-${name}`, role: 'tab', 'aria-selected': selected, tabindex };
    return h('button', { ...attributes, onclick: () => choose(name) }, names[at]);
  };
  draw(part('panel-title'), loop ? titleOf(loop) : `Loop ${id}`);
  drawSteering(loop);
  if (problem) draw(part('panel-standing'), empty('This loop cannot be shown', problem));
  draw(part('tabs'), loop && TABS.map(button));
  part('output').hidden = !loop || tab !== 'output';
  part('tab').hidden = !loop || tab === 'output';
  part('tab').setAttribute('aria-labelledby', `tab-${tab}`);
  const content = { report, timeline, work, changes }[tab];
  draw(part('tab'), loop && content && h('div', { 'data-key': `${id} ${tab}` }, content(loop)));
}

function navigate() {
  const [before, hadFocus] = [id, panel.contains(document.activeElement)];
  const address = new URLSearchParams(location.hash.slice(1));
  id = address.get('loop') ?? '';
  tab = TABS.find((name) => name === address.get('tab')) ?? '';
  [detail, problem, loaded, panel.hidden] = [null, '', '', !id];
  resetOutput(id);
  resetChanges(id, drawPanel);
  resetReport(id, drawPanel);
  resetTimeline(id, drawPanel);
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
  // The feed says nothing of an old loop in the archive, so an action is the only sign that the loop has changed.
  addEventListener('acted', () => {
    loaded = '';
    refresh();
  });
  onChange(refresh);
  navigate();
}
