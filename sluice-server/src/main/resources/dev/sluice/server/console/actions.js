// Everything that changes something. Each says what will follow, and waits for a confirmation.

import { call, list, toBase64 } from './api.js';
import { confirmThen, count, el, idOf } from './dom.js';

export function publish({ topic }) {
  const fields = [
    ['Data', el('textarea', { rows: 4, className: 'mono' })],
    ['Ordering key (optional)', el('input')],
    ['Attributes, one name=value a line (optional)', el('textarea', { rows: 2, className: 'mono' })],
  ];
  const consequence = 'It is a real message: every subscription and Kafka consumer of the topic gets it.';
  confirmThen({ title: `Publish to ${idOf(topic)}`, consequence, verb: 'Publish', fields }, async (data, orderingKey, lines) => {
    const attributes = Object.fromEntries(lines.split('\n').filter((line) => line.trim()).map((line) => {
      const at = line.indexOf('=');
      if (at < 1) throw new Error(`An attribute needs a name and an equals sign: ${line}`);
      return [line.slice(0, at), line.slice(at + 1)];
    }));
    const reply = await call(topic, ':publish', { messages: [{ data: toBase64(data), orderingKey, attributes }] });
    return `Published as message ${reply.messageIds[0]}.`;
  });
}

export async function seek({ name, topic }) {
  // Someone who may not list snapshots can still seek to a time.
  const snapshots = (await list(name.split('/')[1], 'snapshots').catch(() => [])).filter((each) => each.topic === topic);
  const time = el('input', { type: 'datetime-local', step: 1, required: true });
  const target = el(
    'select',
    { onchange: () => (time.disabled = time.parentNode.hidden = target.value !== 'time') },
    el('option', { value: 'time' }, 'A time'),
    el('option', { value: 'now' }, 'Now, which discards the whole backlog'),
    ...snapshots.map((snapshot) => el('option', { value: snapshot.name }, `Snapshot ${idOf(snapshot.name)}`)),
  );
  const consequence = 'Messages before that point count as acked, and are not delivered. Those after it come again, as far as '
    + 'they are retained.';
  const fields = [['Seek to', target], ['Time, in your time zone', time]];
  confirmThen({ title: `Seek ${idOf(name)}?`, consequence, verb: 'Seek', fields }, async (to, when) => {
    const times = { time: () => new Date(when), now: () => new Date() };
    await call(name, ':seek', to in times ? { time: times[to]().toISOString() } : { snapshot: to });
    return `Moved ${idOf(name)}.`;
  });
}

export function deadLetter({ name, deadLetterPolicy }, { key, partition, offset }) {
  const consequence = `Offset ${offset ?? 0} of partition ${partition ?? 0} moves to ${idOf(deadLetterPolicy.deadLetterTopic)}, `
    + (key ? `and the later messages of key '${key}' go on without it.` : 'and is not delivered again.');
  confirmThen({ title: 'Dead-letter this message?', consequence, verb: 'Dead-letter' }, async () => {
    await call(name, ':deadLetter', { partition, offset });
    return 'The message is dead-lettered.';
  });
}

/** Sends the letters that the request chooses, which `what` names. */
export function redrive({ name }, what, request, done) {
  const consequence = `${request.again ? 'It may have been handled already. ' : ''}Only ${idOf(name)} gets ${what} again. `
    + 'Messages that are on lease at this moment come again too.';
  confirmThen({ title: `Redrive ${what}?`, consequence, verb: 'Redrive' }, async () => {
    const { sent, skipped, gone } = await call(name, ':redrive', request);
    done();
    return `Sent ${count(sent)} again.`
      + (skipped && !request.all ? ` Skipped ${count(skipped)} that had been sent before.` : '')
      + (gone ? ` ${count(gone)} could not be sent, because the original has left retention.` : '');
  });
}
