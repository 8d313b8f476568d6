// The two panels that follow the status: stuck keys and partitions.

import { deadLetter } from './actions.js';
import { actionButton } from './dialog.js';
import { $, el, patch } from './dom.js';
import { count } from './format.js';
import { position, positionKey } from './preview.js';
import { Rows } from './rows.js';

function deadLetterRefusal(page, gone) {
  const { summary, deadLetterTopic } = page.status;
  if (gone) return 'This message no longer holds its key up.';
  // The members of a library subscription may have a sink of their own, which only they know.
  if (!deadLetterTopic && summary.kind !== 'LIBRARY') return 'The subscription has no dead-letter topic. Give it one first.';
  return page.refusal;
}

export function stuckPanel(page) {
  // A row stands for one message, so that its button never comes to mean another.
  const rows = new Rows($('#stuck table'), positionKey, (stuck, gone) => [
    stuck.key ?? el('span', { className: 'muted' }, 'none, or not read yet'),
    position(stuck, page),
    count(stuck.attempts),
    count(stuck.backlog),
    gone ? 'No longer stuck.' : stuck.lastError,
    actionButton('Dead-letter', deadLetterRefusal(page, gone), () => deadLetter(page, stuck)),
  ]);
  return {
    draw() {
      const { stuckKeys = [], active, summary } = page.status;
      const none = summary.health === 'UNKNOWN' ? 'It is not known whether a key is stuck.' : 'No key is stuck.';
      const some = active ? 'Each key is held up by its first message. Other keys go on.' : 'These keys were stuck when the last subscriber stopped.';
      patch($('#stuck .note'), stuckKeys.length ? `${some} Of many stuck keys, only the worst are listed.` : none);
      rows.show(stuckKeys);
    },
  };
}

export function partitionsPanel(page) {
  const rows = new Rows($('#partitions table'), positionKey, ({ topic, partition, member, backlog, lag }) => [
    `${topic}-${partition ?? 0}`,
    member ?? el('span', { className: 'muted' }, 'none'),
    count(backlog),
    count(lag),
  ]);
  return { draw: () => rows.show(page.status.partitions ?? []) };
}
