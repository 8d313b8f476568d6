// Reading from the server again and again, and noticing when its answers stop.

import { $, patch } from './dom.js';
import { time } from './format.js';

/** With a page's poll each second, a server that hangs is reported in just over 4 s. */
const OVERDUE_MS = 3000;
const PAGE_POLL_MS = 1000;
const WATCHDOG_MS = 250;

/** Returns a function that runs `load(signal)`, and then `show` or `fail`. It cancels its own earlier run, as the signal does. */
export function latestOnly(signal, { load, show, fail }) {
  let run;
  return async () => {
    run?.abort();
    run = new AbortController();
    const cancelled = AbortSignal.any([signal, run.signal]);
    const finish = await load(cancelled).then((value) => () => show(value), (error) => () => fail(error));
    if (!cancelled.aborted) finish();
  };
}

/**
 * Loads and shows until the signal aborts, and returns a function that does so at once. It also calls `fail` while an answer is
 * overdue, and goes on waiting for that answer.
 */
export function poll(signal, pauseMs, { load, show, fail = () => {} }) {
  let endedAt = Date.now();
  let timer;
  const ended = (next) => (result) => {
    endedAt = Date.now();
    timer = setTimeout(refresh, pauseMs);
    next(result);
  };
  const run = latestOnly(signal, { load, show: ended(show), fail: ended(fail) });
  function refresh() {
    clearTimeout(timer);
    if (!signal.aborted) run();
  }
  // This reads the wall clock, which goes on while a laptop sleeps and timers do not.
  const watchdog = setInterval(() => {
    if (Date.now() - endedAt > pauseMs + OVERDUE_MS) fail(new Error('No answer has come from the server.'));
  }, WATCHDOG_MS);
  signal.addEventListener('abort', () => clearInterval(watchdog));
  // Browsers slow the timers of a hidden tab.
  document.addEventListener('visibilitychange', refresh, { signal });
  refresh();
  return refresh;
}

/** Polls for a page's main content. While that fails, the top bar says why, and the page loses its colours. */
export function pollPage(signal, { load, show, fail }) {
  let shownAt;
  const warn = (text) => {
    patch($('#connection'), text);
    $('main').classList.toggle('stale', Boolean(text));
  };
  signal.addEventListener('abort', () => warn(''));
  return poll(signal, PAGE_POLL_MS, {
    load,
    show(value) {
      shownAt = Date.now();
      warn('');
      show(value);
    },
    fail(error) {
      warn(shownAt ? `${error.message} This page shows the state at ${time(shownAt)}.` : error.message);
      fail(error);
    },
  });
}
