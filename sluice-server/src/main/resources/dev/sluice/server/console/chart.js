import { age, compact, count, el } from './dom.js';

const LEFT = 38;
const BOTTOM = 18;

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

/** Draws the samples, each with a time `at` in seconds, as one line for each [field, label, tone]. */
export function draw(figure, samples, series) {
  const svg = figure.querySelector('svg') ?? figure.appendChild(shape('svg', { role: 'img' }));
  const legend = figure.querySelector('.legend') ?? figure.appendChild(el('div', { className: 'legend' }));
  const { width, height } = svg.getBoundingClientRect();
  const last = samples.at(-1) ?? { at: 0 };
  const span = Math.max(30, last.at - (samples[0]?.at ?? 0));
  const top = ceiling(Math.max(0, ...samples.flatMap((sample) => series.map(([field]) => sample[field]))));
  const x = (at) => width - ((last.at - at) / span) * (width - LEFT);
  const y = (value) => (height - BOTTOM) * (1 - value / top) + 4;

  const grid = [0, top / 2, top].flatMap((value) => [
    shape('line', { x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
    shape('text', { x: LEFT - 6, y: y(value) + 4, 'text-anchor': 'end' }, compact(value)),
  ]);
  const lines = (samples.length ? series.toReversed() : []).flatMap(([field, , tone]) => {
    const points = samples.map((sample) => `${x(sample.at)},${y(sample[field])}`).join(' ');
    return [
      shape('polygon', { class: tone, points: `${x(samples[0].at)},${y(0)} ${points} ${width},${y(0)}` }),
      shape('polyline', { class: tone, points }),
    ];
  });
  svg.replaceChildren(
    ...grid,
    ...lines,
    shape('text', { x: LEFT, y: height }, `${age(span)} ago`),
    shape('text', { x: width, y: height, 'text-anchor': 'end' }, 'now'),
  );
  legend.replaceChildren(...series.map(([field, label, tone]) => el('span', { className: `dot ${tone}` }, `${count(last[field])} ${label}`)));
  svg.setAttribute('aria-label', [...legend.children].map((entry) => entry.textContent).join(', '));
}
