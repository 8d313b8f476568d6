// The seek dialog. The server says beforehand what a seek would do and afterwards what it did, and only its clock counts.

import { act } from './actions.js';
import { call, listAll, post } from './api.js';
import { field } from './dialog.js';
import { $, el, notice, patch } from './dom.js';
import { idOf, plural, time } from './format.js';
import { latestOnly } from './poll.js';

const CHOSEN_TIME = 'time';
const TEN_MINUTES_MS = 600_000;
const NOT_KEPT = 'Neither this subscription nor its topic keeps acked messages, so a seek to a time cannot replay them.';

const option = (label, target) => el('option', { value: JSON.stringify(target) }, label);

/** The value of a datetime-local input for this instant. */
const localValue = (ms) => new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);

const lacksAcked = (target, effect) => !effect.ackedMessagesKept && !target.snapshot && target.edge !== 'END';

function describePreview(target, effect) {
  const { replayed, discarded } = effect;
  return [
    notice(
      discarded ? 'bad' : 'accent',
      replayed || discarded ? `${plural(replayed, 'acked message')} will come again, and ${plural(discarded, 'unacked message')} will be discarded.`
        : 'No message will come again, and none will be discarded.',
      '',
      `Counted at ${time(effect.serverTime)}${effect.time ? `, for a seek to ${time(effect.time)}` : ''}, by the server's clock.`,
    ),
    lacksAcked(target, effect) && notice('warn', 'Acked messages are not kept.', NOT_KEPT),
  ];
}

function describeOutcome(id, target, effect) {
  const { replayed, discarded } = effect;
  const counts = replayed || discarded ? `replayed ${plural(replayed, 'message')} and discarded ${plural(discarded, 'message')}`
    : 'replayed nothing and discarded nothing';
  return `The seek of “${id}”${effect.time ? ` to ${time(effect.time)}` : ''} ${counts}.${lacksAcked(target, effect) ? ` ${NOT_KEPT}` : ''}`;
}

function offerSnapshots(choice, { project, kind, topics = [] }) {
  if (kind === 'LIBRARY') return;
  const offer = (snapshots) => choice.append(
    ...snapshots.filter(({ topic }) => topics.includes(topic)).map(({ name }) => option(`The snapshot ${idOf(name)}`, { snapshot: name })),
  );
  // Someone who may not list snapshots can still seek to a time.
  listAll(project, 'snapshots').then(offer, () => {});
}

export function seek(page) {
  const choice = el(
    'select',
    {},
    option('10 minutes ago', { ago: '600s' }),
    option('1 hour ago', { ago: '3600s' }),
    option('A time', CHOSEN_TIME),
    option('The oldest message that is kept', { edge: 'BEGINNING' }),
    option('Now, which discards the whole backlog', { edge: 'END' }),
  );
  offerSnapshots(choice, page.status.summary);
  const when = el('input', { type: 'datetime-local', step: 1, value: localValue(Date.parse(page.status.serverTime) - TEN_MINUTES_MS) });
  const whenField = field('Time', when, `In your time zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`);
  const preview = el('div', { id: 'preview', role: 'status' });
  const closed = new AbortController();
  /** What the preview on the screen was counted for. */
  let previewed;

  const text = 'Messages from before that point count as acked. Those from after it count as unacked.';
  const fields = [field('Seek to', choice), whenField, preview];
  const dialog = act(page, { title: `Seek “${page.id}”`, text, verb: 'Seek', fields }, async () =>
    describeOutcome(page.id, previewed, await post(page.name, 'move', previewed)));
  dialog.addEventListener('close', () => closed.abort());

  function show(target, ...notices) {
    previewed = target;
    $('.primary', dialog).ariaDisabled = String(!target);
    patch(preview, ...notices);
  }

  function chosenTarget() {
    const target = JSON.parse(choice.value);
    if (target !== CHOSEN_TIME) return target;
    if (Number.isNaN(Date.parse(when.value))) throw new Error('Give a whole date and time.');
    return { time: new Date(when.value).toISOString() };
  }

  const load = latestOnly(closed.signal, {
    async load(signal) {
      const target = chosenTarget();
      return [target, await call(page.name, ':previewSeek', { body: target, signal })];
    },
    show([target, effect]) {
      // "10 minutes ago" moves on while the user reads, so the seek goes to the time that was counted.
      show(target.ago ? { time: effect.time } : target, ...describePreview(target, effect));
      $('.primary', dialog).classList.toggle('danger', Boolean(effect.discarded));
    },
    fail: (error) => show(undefined, notice('bad', 'Cannot seek there.', error.message)),
  });

  function update() {
    whenField.hidden = when.disabled = JSON.parse(choice.value) !== CHOSEN_TIME;
    show(undefined, el('p', { className: 'muted' }, 'Counting what this seek would do…'));
    load();
  }
  choice.onchange = when.oninput = update;
  update();
}
