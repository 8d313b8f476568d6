// The figures of the last ten minutes, for the charts. A figure that is not known is undefined, and never zero.

import { oldestSeconds } from './format.js';

const KEPT_SECONDS = 600;
const LONGEST_STEP_SECONDS = 5;
/** A rate is the mean over this many steps, because totals grow in bursts. */
const RATE_STEPS = 3;
const TOTALS = ['acked', 'nacked', 'lapsed', 'recalled'];

export class Samples {
  all = [];
  /** The latest statuses whose totals can be compared, with no gap or restart between them. */
  #comparable = [];

  add(at, status) {
    if (at - this.all.at(-1)?.at > LONGEST_STEP_SECONDS) this.addGap(at);
    if (status.countersSince !== this.#comparable[0]?.countersSince) this.#comparable = [];
    const sample = { at };
    if (status.summary.backlog !== undefined) {
      Object.assign(sample, { backlog: Number(status.summary.backlog), oldest: oldestSeconds(status.summary) });
    }
    const [earlier] = this.#comparable;
    const seconds = (Date.parse(status.serverTime) - Date.parse(earlier?.serverTime)) / 1000;
    if (seconds > 0) TOTALS.forEach((total) => (sample[total] = ((status[total] ?? 0) - (earlier[total] ?? 0)) / seconds));
    if (status.countersSince) this.#comparable = [...this.#comparable, status].slice(-RATE_STEPS);
    this.#keep(sample);
  }

  addGap(at) {
    this.#comparable = [];
    this.#keep({ at });
  }

  #keep(sample) {
    this.all = [...this.all.filter(({ at }) => sample.at - at <= KEPT_SECONDS), sample];
  }
}
