// The three tabs: stuck keys, peeked messages and dead letters.

import { deadLetter, redrive } from './actions.js';
import { call, fromBase64 } from './api.js';
import { $, count, el, idOf, patch } from './dom.js';

const PREVIEW_BYTES = 4096;
const STATES = { WAITING: ['warn', 'Waiting'], SENT: ['good', 'Sent again'], IN_DOUBT: ['bad', 'In doubt'] };

const cell = (className, ...content) => el('td', { className }, ...content);
const position = ({ partition, offset }) => cell('mono', `${partition ?? 0} @ ${offset ?? 0}`);
const time = (text) => cell('', new Date(text).toLocaleString([], { dateStyle: 'short', timeStyle: 'medium' }));

function payload({ message, size }) {
  const attributes = Object.entries(message.attributes ?? {}).map(([name, value]) => `${name}=${value}`);
  return cell(
    'text',
    el('pre', {}, fromBase64(message.data) + (size > PREVIEW_BYTES ? `… (${count(size)} bytes in all)` : '')),
    attributes.length ? el('details', {}, el('summary', {}, `Attributes (${attributes.length})`), el('pre', {}, attributes.join('\n'))) : '',
  );
}

function fill(panel, note, rows = []) {
  $(`#${panel} .bar p`).textContent = note;
  patch($(`#${panel} tbody`), ...rows.map((cells) => el('tr', {}, ...cells)));
}

/** The latest request for each panel. An answer to an earlier one may be of another subscription. */
const latest = {};

async function load(panel, request, show) {
  fill(panel, 'Reading…');
  latest[panel] = request;
  const outcome = await request.then((reply) => () => show(reply), (error) => () => fill(panel, error.message));
  if (latest[panel] === request) outcome();
}

export function showStuck(subscription, keys) {
  if (!keys?.length) return fill('stuck', keys ? 'No key is stuck.' : 'Stuck keys show while a subscriber is pulling.');
  const advice = subscription.deadLetterPolicy ? '' : ' With a dead-letter topic, you could put a message aside from here.';
  fill('stuck', `Each is held up by its first message. Other keys go on.${advice}`, keys.map((key) => [
    cell('text mono', key.key ?? '(none)'),
    position(key),
    cell('number', count(key.attempts)),
    cell('number', count(key.backlog)),
    cell('text', key.lastError ?? ''),
    cell('action', subscription.deadLetterPolicy ? el('button', { onclick: () => deadLetter(subscription, key) }, 'Dead-letter') : ''),
  ]));
}

export function showPeek(subscription) {
  load('peek', call(subscription.name, ':peek?limit=50'), ({ messages = [] }) => fill(
    'peek',
    messages.length ? 'The first unacked messages. Looking takes no lease and acks nothing.' : 'Nothing is unacked.',
    messages.map((each) => [time(each.message.publishTime), position(each), cell('text mono', each.message.orderingKey ?? ''), payload(each)]),
  ));
}

export function showLetters(subscription) {
  const send = (what, request) => () => redrive(subscription, what, request, () => showLetters(subscription));
  $('#redrive-all').disabled = true;
  load('letters', call(subscription.name, ':deadLetters?limit=100'), ({ letters = [], total, waiting }) => {
    $('#redrive-all').disabled = !waiting;
    $('#redrive-all').onclick = send('all waiting letters', { all: true });
    const shown = total > letters.length ? ` These are the newest ${letters.length}.` : '';
    const topic = idOf(subscription.deadLetterPolicy?.deadLetterTopic ?? 'its dead-letter topic');
    fill('letters', `${count(total)} in ${topic}, ${count(waiting)} waiting.${shown}`, letters.map(({ id, state, attempts, error, preview }) => {
      const again = state !== 'WAITING';
      return [
        time(preview.message.publishTime),
        cell('text mono', preview.message.orderingKey ?? ''),
        payload(preview),
        cell('number', count(attempts)),
        cell('text', error ?? ''),
        cell('', el('span', { className: `badge ${STATES[state][0]}` }, STATES[state][1])),
        cell('action', el('button', { onclick: send('this letter', { ids: [id], again }) }, again ? 'Redrive again' : 'Redrive')),
      ];
    }));
  });
}
