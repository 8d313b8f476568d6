// A subscription's figures and charts.

import { draw } from './chart.js';
import { $, el, patch } from './dom.js';
import { count, countIfKnown, oldestAge, time } from './format.js';

const figure = (label, value, note) => el('div', {}, el('dt', {}, label), el('dd', {}, value, note && el('small', {}, note)));

export function showFigures(status, samples, now) {
  const { summary, countersSince, deadLetterTopic, waitingDeadLetters } = status;
  // A library subscription's totals are in its members, which the server cannot ask.
  const hasTotals = summary.kind !== 'LIBRARY';
  const live = (label, value, note) => hasTotals && (countersSince ? figure(label, count(value), note) : figure(label, '–', 'no subscriber'));
  const since = countersSince && `since ${time(countersSince)}`;
  const whyNoCount = status.deadLetterTopicDeleted ? 'their topic is deleted' : 'not counted yet';
  const lettersNote = waitingDeadLetters === undefined ? whyNoCount : 'waiting in their topic';
  patch(
    $('#figures'),
    figure('Backlog', countIfKnown(summary.backlog), summary.checkedAt && `at ${time(summary.checkedAt)}`),
    figure('Oldest unacked', oldestAge(summary)),
    figure('Dead letters', countIfKnown(waitingDeadLetters), deadLetterTopic ? lettersNote : 'no dead-letter topic'),
    live('Outstanding', status.outstanding),
    live('Parked keys', status.parkedKeys),
    live('Acked', status.acked, since),
    live('Dead-lettered', status.deadLettered, since),
  );

  $('#rate-chart').hidden = $('#repeat-chart').hidden = !hasTotals;
  draw($('#backlog-chart'), samples, now, [['backlog', 'unacked', 'accent']]);
  draw($('#age-chart'), samples, now, [['oldest', 'seconds', 'accent']]);
  draw($('#rate-chart'), samples, now, [['acked', 'acked', 'good']]);
  draw($('#repeat-chart'), samples, now, [['nacked', 'nacked', 'bad'], ['lapsed', 'lapsed', 'warn'], ['recalled', 'recalled', 'other']]);
}
