// Ralph's messages, which quote a check's output between fences.

import { h } from './dom.js';

/**
 * Shows each fenced part as a block of code. Nothing else in the text is taken as markup.
 * @param {string} text
 */
export function prose(text) {
  const parts = text.split(/(?:^|\n)(`{3,})\w*\n([^]*?)\n?\1(?=\n|$)\n?/);
  return parts.map((part, at) => [part, null, h('code.quoted', {}, part)][at % 3]);
}
