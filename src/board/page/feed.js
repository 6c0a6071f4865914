// The server's events. They are read with fetch, since EventSource cannot send the token in a header.

import { send } from './api.js';
import { apply } from './state.js';

const RETRY_MS = 1500;

/** @param {(link: 'live' | 'lost' | 'refused') => void} report */
export async function follow(report) {
  for (;;) {
    try {
      const response = await send('GET', '/events');
      if (response.status === 401) return report('refused');
      for await (const [name, data] of events(response)) {
        apply(JSON.parse(data), name === 'board');
        report('live');
      }
    } catch (error) {
      console.warn('[Ralph]', error);
    }
    report('lost');
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** @param {Response} response */
async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unread = '';
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const blocks = (unread + chunk.value).split('\n\n');
    unread = blocks.pop() ?? '';
    for (const lines of blocks.map((block) => block.split('\n'))) {
      const fields = ['event: ', 'data: '].map((name) => lines.find((it) => it.startsWith(name))?.slice(name.length));
      if (fields[0] && fields[1]) yield [fields[0], fields[1]];
    }
  }
}
