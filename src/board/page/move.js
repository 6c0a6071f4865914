// Moving a card: by dragging it, or with Shift and an arrow key.

import { act, route } from './api.js';
import { focusCard } from './columns.js';
import { h, part } from './dom.js';
import { COLUMNS, column, matches, onChange, pin, state } from './state.js';
import { announce } from './toast.js';

/** A press that strays less than this many pixels is a click. */
const SLACK = 6;
/** A drag this near the top or bottom of a column, or of the page, scrolls it. */
const EDGE = 48;
/** For this long after a move, the server may still tell of the one before. */
const ECHO_MS = 1000;
const board = part('columns');

/** Moves go to the server one by one, in the order in which they were made. */
let queue = Promise.resolve();
/** The card that the keyboard stays with when an update redraws it in another column. */
let carried = '';

/** @param {EventTarget | null} target */
function taskAt(target) {
  const card = target instanceof Element ? target.closest('.card') : null;
  return card instanceof HTMLElement ? state.tasks.get(card.dataset.key ?? '') : undefined;
}

/**
 * Puts a task above another, or last. The page shows that at once, and takes it back if the server refuses.
 * @param {Task} task
 * @param {Column} status
 * @param {Task | undefined} next
 */
function move(task, status, next) {
  const others = column(status).filter((other) => other.id !== task.id);
  const found = others.findIndex((other) => other.id === next?.id);
  const index = found < 0 ? others.length : found;
  if (column(status)[index]?.id === task.id) return;
  const below = others[index]?.position ?? (others.at(-1)?.position ?? 0) + 2;
  const release = pin(task.id, { status, position: ((others[index - 1]?.position ?? below - 2) + below) / 2 });
  announce(`${task.title} is number ${index + 1} in ${new Map(COLUMNS).get(status)}.`);
  queue = queue.then(async () => {
    const { success } = await act('PATCH', route`/tasks/${task.id}`, { status, index }, { quiet: true });
    setTimeout(release, success ? ECHO_MS : 0);
  });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const task = taskAt(event.target);
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!task || !step || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const [across, down] = step;
  const lanes = COLUMNS.map(([status]) => column(status).filter(matches));
  const from = COLUMNS.findIndex(([status]) => status === task.status);
  const row = lanes[from].indexOf(task) + down;
  if (row < 0 || !lanes[from + across]) return;
  if (event.shiftKey) {
    carried = task.id;
    const next = across ? lanes[from + across][0] : lanes[from].filter((other) => other !== task)[row];
    move(task, COLUMNS[from + across][0], next);
    focusCard(state.tasks.get(task.id));
  } else {
    const lane = [lanes[from + across], lanes[from + 2 * across]].find((tasks) => tasks?.length);
    focusCard(lane?.[Math.min(row, lane.length - 1)]);
  }
}

/**
 * Where a card would land if it were dropped at a point.
 * @param {Task} task
 * @param {{x: number, y: number}} point
 */
function landing(task, { x, y }) {
  const lane = document.elementFromPoint(x, y)?.closest('.column');
  const [list, found] = [lane?.querySelector('.cards'), COLUMNS.find(([it]) => it === lane?.getAttribute('data-key'))];
  if (!list || !found) return undefined;
  const cards = [...list.querySelectorAll('.card')].filter((card) => taskAt(card)?.id !== task.id);
  const boxes = cards.map((card) => card.getBoundingClientRect());
  const passed = boxes.filter((box) => box.top + box.height / 2 < y).length;
  const line = boxes[passed] ? boxes[passed].top - 5 : (boxes.at(-1)?.bottom ?? list.getBoundingClientRect().top) + 3;
  const next = column(found[0]).filter((other) => other.id !== task.id && matches(other))[passed];
  return { status: found[0], next, list, line };
}

/**
 * Scrolls an element a little if the pointer is near or past its top or bottom, and tells whether it has moved.
 * @param {Element} element
 * @param {number} y
 */
function scrollNearEdge(element, y) {
  const [{ top, bottom }, before] = [element.getBoundingClientRect(), element.scrollTop];
  element.scrollBy(0, y > bottom - EDGE ? 12 : y < top + EDGE ? -12 : 0);
  return element.scrollTop !== before;
}

/** @param {PointerEvent} press */
function onPress(press) {
  const [task, card] = [taskAt(press.target), press.target instanceof Element && press.target.closest('.card')];
  // A finger scrolls. It moves a task with the form's Column field.
  if (!task || !card || press.button !== 0 || press.pointerType === 'touch') return;
  const [box, pressed] = [card.getBoundingClientRect(), new AbortController()];
  const [ghost, marker] = [h('div.ghost', { inert: true }, card.cloneNode(true)), h('div.marker')];
  let point = { x: press.x, y: press.y };

  const follow = () => {
    if (pressed.signal.aborted) return;
    ghost.style.translate = `${box.left + point.x - press.x}px ${box.top + point.y - press.y}px`;
    const place = landing(task, point);
    marker.hidden = !place;
    if (place) {
      const { left, width } = place.list.getBoundingClientRect();
      Object.assign(marker.style, { left: `${left + 10}px`, width: `${width - 20}px`, top: `${place.line}px` });
    }
    // The page comes first, because a column's end may be out of view.
    if (!scrollNearEdge(part('main'), point.y) && place) scrollNearEdge(place.list, point.y);
    requestAnimationFrame(follow);
  };
  const end = () => {
    pressed.abort();
    ghost.remove();
    marker.remove();
    card.classList.remove('lifted');
  };
  const { signal } = pressed;
  addEventListener(
    'pointermove',
    ({ x, y }) => {
      point = { x, y };
      if (ghost.isConnected || Math.hypot(x - press.x, y - press.y) < SLACK) return;
      ghost.style.width = `${box.width}px`;
      card.classList.add('lifted');
      document.body.append(ghost, marker);
      // With the pointer captured, letting go clicks nothing on the card.
      board.setPointerCapture(press.pointerId);
      follow();
    },
    { signal },
  );
  addEventListener(
    'pointerup',
    (release) => {
      const [place, current] = [ghost.isConnected && landing(task, release), state.tasks.get(task.id)];
      end();
      if (place && current) move(current, place.status, place.next);
    },
    { signal },
  );
  addEventListener('pointercancel', end, { signal });
  addEventListener('keydown', ({ key }) => key === 'Escape' && end(), { signal });
}

export function enableMoving() {
  board.addEventListener('keydown', onKey);
  board.addEventListener('pointerdown', onPress);
  addEventListener('pointerdown', () => (carried = ''));
  addEventListener('focusin', ({ target }) => (carried = taskAt(target)?.id ?? ''));
  onChange(() => document.activeElement === document.body && focusCard(state.tasks.get(carried)));
}
