// A line chart of the last minutes. Where nothing is known, nothing is drawn.

import { $, el, patch } from './dom.js';
import { age, compact, count } from './format.js';

const LEFT = 40;
const BOTTOM = 20;
const SHORTEST_SPAN_SECONDS = 60;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

/** The lowest round number, with a round half, that is at least the value. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= Math.max(value, 2));
}

/** Splits the samples into the stretches in which the field is known. */
function stretches(samples, field) {
  const all = [[]];
  samples.forEach((sample) => (sample[field] === undefined ? all.push([]) : all.at(-1).push(sample)));
  return all.filter((stretch) => stretch.length);
}

/** Draws one line for each [field, label, tone]. Each sample has a time `at` in seconds, as `now` is. */
export function draw(figure, samples, now, series) {
  const svg = $('svg', figure);
  const { width, height } = svg.getBoundingClientRect();
  const span = Math.max(SHORTEST_SPAN_SECONDS, now - (samples[0]?.at ?? now));
  const top = ceiling(Math.max(0, ...samples.flatMap((sample) => series.map(([field]) => sample[field] ?? 0))));
  const x = (at) => width - ((now - at) / span) * (width - LEFT);
  const y = (value) => (height - BOTTOM) * (1 - value / top) + 4;

  const grid = [0, top / 2, top].flatMap((value) => [
    shape('line', { x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
    shape('text', { x: LEFT - 6, y: y(value) + 4, 'text-anchor': 'end' }, compact(value)),
  ]);
  const lines = series.toReversed().flatMap(([field, , tone]) => stretches(samples, field).flatMap((stretch) => {
    // The first point comes twice, so that a lone sample shows as a dot.
    const points = [stretch[0], ...stretch].map((sample) => `${x(sample.at)},${y(sample[field])}`).join(' ');
    return [
      shape('polygon', { class: tone, points: `${x(stretch[0].at)},${y(0)} ${points} ${x(stretch.at(-1).at)},${y(0)}` }),
      shape('polyline', { class: tone, points }),
    ];
  }));
  svg.replaceChildren(
    ...grid,
    ...lines,
    lines.length ? '' : shape('text', { x: (LEFT + width) / 2, y: y(top * 0.75) + 4, 'text-anchor': 'middle' }, 'No data'),
    shape('text', { x: LEFT, y: height }, `${age(span)} ago`),
    shape('text', { x: width, y: height, 'text-anchor': 'end' }, 'now'),
  );
  const latest = (field, label) => (samples.at(-1)?.[field] === undefined ? label : `${count(samples.at(-1)[field])} ${label}`);
  patch($('.legend', figure), ...series.map(([field, label, tone]) => el('span', { className: `dot ${tone}` }, latest(field, label))));
}
