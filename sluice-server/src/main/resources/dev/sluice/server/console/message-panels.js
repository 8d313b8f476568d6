// The two panels that list messages: peek and dead letters. They read when they are opened, after an action, and on request.

import { redrive } from './actions.js';
import { call, query } from './api.js';
import { actionButton } from './dialog.js';
import { $, badge, el, patch } from './dom.js';
import { count, idOf, plural, time } from './format.js';
import { latestOnly } from './poll.js';
import { content, position, positionKey } from './preview.js';
import { Pager, Rows } from './rows.js';

const PAGE_SIZE = 20;
const STATES = { WAITING: ['warn', 'Waiting'], SENT: ['good', 'Sent again'], IN_DOUBT: ['bad', 'In doubt'] };

/** A paged list of the items that the verb gives. `tools(reply)` are the buttons beside Refresh. */
function pagedPanel(panel, page, signal, { verb, itemsOf, keyOf, cells, describe, refusal, tools = () => [] }) {
  const rows = new Rows($('table', panel), keyOf, cells);
  const pager = new Pager($('.pager', panel), read);
  let reply;

  function draw() {
    patch($('.tools', panel), actionButton('Refresh', refusal(), read), ...tools(reply));
  }

  function show(note, value) {
    reply = value;
    patch($('.note', panel), note);
    rows.replace(reply ? itemsOf(reply) : []);
    pager.show(reply?.nextPageToken);
    draw();
  }

  const load = latestOnly(signal, {
    load: (cancelled) => call(page.name, `:${verb}${query({ limit: PAGE_SIZE, pageToken: pager.token })}`, { signal: cancelled }),
    show: (value) => show(`${describe(value)} Read at ${time(page.status.serverTime)}.`, value),
    fail: (error) => show(error.message),
  });

  function read() {
    if (refusal()) return show(refusal());
    patch($('.note', panel), 'Reading…');
    return load();
  }

  return {
    draw,
    open() {
      pager.reset();
      read();
    },
  };
}

export function peekPanel(page, signal) {
  return pagedPanel($('#peek'), page, signal, {
    verb: 'peek',
    itemsOf: ({ messages = [] }) => messages,
    keyOf: positionKey,
    cells: (preview) => [time(preview.message.publishTime), position(preview, page), preview.message.orderingKey, content(preview)],
    describe({ messages, nextPageToken }) {
      if (messages) return 'The unacked messages, oldest first. Looking takes no lease and acks nothing.';
      return nextPageToken ? 'This page has no unacked message, but a later one may.' : 'There are no unacked messages to show.';
    },
    refusal: () => page.refusal,
  });
}

export function lettersPanel(page, signal) {
  const refusal = () => (page.status.deadLetterTopic ? page.refusal : 'The subscription has no dead-letter topic.');
  return pagedPanel($('#letters'), page, signal, {
    verb: 'deadLetters',
    itemsOf: ({ letters = [] }) => letters,
    keyOf: ({ id }) => id,
    cells({ id, state, attempts, error, preview }) {
      const again = state !== 'WAITING';
      return [
        time(preview.message.publishTime),
        preview.message.orderingKey,
        content(preview),
        [error, el('small', {}, `after ${plural(attempts, 'attempt')}`)],
        badge(...STATES[state]),
        actionButton(again ? 'Redrive again' : 'Redrive', page.refusal, () => redrive(page, 'this letter', { ids: [id], again })),
      ];
    },
    describe: ({ total, waiting }) => `${plural(total, 'letter')} in the topic “${idOf(page.status.deadLetterTopic)}”, ${count(waiting)} waiting.`,
    refusal,
    tools(reply) {
      const noneWaiting = reply?.waiting ? undefined : 'This list has no waiting letter.';
      return [actionButton('Redrive all waiting', refusal() ?? noneWaiting, () => redrive(page, 'all waiting letters', { all: true }))];
    },
  });
}
