// What changes a subscription, apart from a seek. Each says what will follow, and waits for a confirmation.

import { post } from './api.js';
import { confirmThen, field } from './dialog.js';
import { el } from './dom.js';
import { count, idOf, plural, toBase64 } from './format.js';

/** Asks first, and afterwards has the page read again. Even an action that failed may have changed something. */
export const act = (page, question, action) => confirmThen(question, () => action().finally(() => page.changed()));

function parseAttributes(text) {
  const entries = text.split('\n').filter((line) => line.trim()).map((line) => {
    const at = line.indexOf('=');
    if (at < 1) throw new Error(`An attribute needs a name and an equals sign: ${line}`);
    return [line.slice(0, at), line.slice(at + 1)];
  });
  const repeated = entries.find(([name], i) => entries.findIndex(([other]) => other === name) < i);
  if (repeated) throw new Error(`The attribute ${repeated[0]} is given twice.`);
  return Object.fromEntries(entries);
}

export function publish(page, topics) {
  const topic = el('select', {}, ...topics.map((value) => el('option', { value }, idOf(value))));
  const data = el('textarea', { rows: 4, className: 'mono', spellcheck: false });
  const key = el('input', { spellcheck: false, autocapitalize: 'none' });
  const attributes = el('textarea', { rows: 2, className: 'mono', spellcheck: false });
  const fields = [
    topics.length > 1 && field('Topic', topic),
    field('Data', data),
    field('Ordering key (optional)', key),
    field('Attributes (optional)', attributes, 'One name=value a line.'),
  ];
  const title = topics.length > 1 ? 'Publish a message' : `Publish to “${idOf(topics[0])}”`;
  const text = 'It is a real message: every subscription and Kafka consumer of the topic gets it.';
  act(page, { title, text, verb: 'Publish', fields }, async () => {
    const message = { data: toBase64(data.value), orderingKey: key.value, attributes: parseAttributes(attributes.value) };
    if (!data.value && !attributes.value.trim()) throw new Error('A message needs data or an attribute.');
    const { messageIds } = await post(topic.value, 'publish', { messages: [message] });
    return `Published to “${idOf(topic.value)}” as message ${messageIds[0]}.`;
  });
}

export function pause(page) {
  const text = 'No member gets a message until you resume, not even one that starts later. Running calls finish.';
  act(page, { title: `Pause “${page.id}”`, text, verb: 'Pause' }, async () => {
    await post(page.name, 'pause');
    return `Paused “${page.id}”.`;
  });
}

export function resume(page) {
  act(page, { title: `Resume “${page.id}”`, text: 'Its members get messages again.', verb: 'Resume' }, async () => {
    await post(page.name, 'resume');
    return `Resumed “${page.id}”.`;
  });
}

export function deadLetter(page, { key, topic, partition = 0, offset = 0 }) {
  const { deadLetterTopic } = page.status;
  const message = `offset ${offset} of partition ${partition}`;
  const text = `The message at ${message} goes to ${deadLetterTopic ? `the topic “${idOf(deadLetterTopic)}”` : 'the dead-letter sink of the members'}, and `
    + (key ? `the later messages of the key “${key}” go on without it.` : 'is not delivered again.');
  act(page, { title: `Dead-letter a message of “${page.id}”`, text, verb: 'Dead-letter', danger: true }, async () => {
    await post(page.name, 'deadLetter', { topic, partition, offset });
    return `Dead-lettered the message at ${message}.`;
  });
}

/** Sends the letters that the request chooses, which `what` names. */
export function redrive(page, what, request) {
  const text = [
    request.again && 'It may have been handled already.',
    `Only “${page.id}” gets ${what} again.`,
    page.status.summary.kind !== 'LIBRARY' && 'Messages that are on lease at this moment come again too.',
  ].filter(Boolean).join(' ');
  act(page, { title: `Redrive ${what} of “${page.id}”`, text, verb: 'Redrive' }, async () => {
    const { sent, skipped, gone } = await post(page.name, 'redrive', request);
    return [
      `Sent ${plural(sent, 'letter')} again.`,
      skipped && !request.all && `Skipped ${count(skipped)} that had been sent before.`,
      gone && `${count(gone)} could not be sent, because the original has left retention.`,
    ].filter(Boolean).join(' ');
  });
}
