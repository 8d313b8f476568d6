// How one message is shown in a table.

import { el } from './dom.js';
import { asHex, asText, count, fromBase64, plural } from './format.js';

/** Data or attributes that take more lines or characters than this are folded. */
const MOST_LINES = 4;
const MOST_CHARACTERS = 400;

export const positionKey = ({ topic, partition, offset }) => `${topic}/${partition}/${offset}`;

export const position = ({ topic, partition, offset }, { status }) => [
  `Offset ${offset ?? 0}`,
  el('small', {}, `partition ${partition ?? 0}${status.summary.topics?.length > 1 ? ` of ${topic}` : ''}`),
];

function data({ message, size = 0 }) {
  const bytes = fromBase64(message.data);
  const cutShort = bytes.length < size;
  const text = asText(bytes, cutShort);
  const shown = text ?? asHex(bytes);
  const start = [...shown.split('\n').slice(0, MOST_LINES).join('\n')].slice(0, MOST_CHARACTERS).join('');
  const notes = [
    !size && 'No data',
    text === undefined && `Binary, ${plural(size, 'byte')}, in hex`,
    cutShort && `Only the first ${count(bytes.length)} of ${count(size)} bytes can be shown`,
  ].filter(Boolean);
  return [
    start.length < shown.trimEnd().length
      ? el('details', {}, el('summary', {}, el('code', {}, `${start}…`)), el('pre', {}, shown))
      : el('pre', {}, shown),
    notes.length > 0 && el('small', {}, notes.join('. ')),
  ];
}

function attributes({ message }) {
  const entries = Object.entries(message.attributes ?? {}).sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
  const list = el('dl', { className: 'mono' }, ...entries.map(([name, value]) => el('div', {}, el('dt', {}, name), el('dd', {}, value))));
  return entries.length > MOST_LINES ? el('details', {}, el('summary', {}, `${entries.length} attributes`), list) : entries.length > 0 && list;
}

/** Gives the data, as text or else as hex, and every attribute. */
export const content = (preview) => [...data(preview), attributes(preview)];
