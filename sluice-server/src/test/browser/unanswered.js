// What the page says while answers do not come. The browser holds its requests back, which is all that it sees of a server that hangs.
import assert from 'node:assert/strict';
import { click, confirm, isAccessible, lacks, open, page, run, shows, step, texts } from './harness.js';

/** Holds the requests that match from now on. Resolves, once there is one, to the function that lets them all go. */
async function hold(pattern) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await new Promise((held) => page.route(pattern, (route) => {
    held();
    return released.then(() => route.continue());
  }));
  return release;
}

/** Hangs the calls, moves the page's clock to just under 5 s after the last answer, and checks that nothing looks up to date. */
async function hang(pattern) {
  const release = await hold(pattern);
  // The last answer came a second before the request that is held.
  await page.clock.runFor(3500);
  assert.match((await texts('#connection'))[0], /No answer has come from the server. This page shows the state at \d/);
  assert((await texts('.badge')).includes('Was healthy'));
  assert.deepEqual(await page.evaluate(() => {
    const tone = (node, name) => getComputedStyle(node).getPropertyValue(name);
    return [...document.querySelectorAll('main *')].filter((node) => tone(node, '--tone') === tone(node, '--good')).map((node) => node.outerHTML);
  }), []);
  return release;
}

const lines = (chart, least) => page.locator(`#${chart} polyline`).nth(least - 1).waitFor({ state: 'attached' });

await run(async () => {
  await page.clock.install();
  await open('quiet');
  await shows('#verdict', 'Nothing needs action');
  (await hang(/:overview/))();
  await shows('#verdict', 'Nothing needs action');

  await open('quiet/audit');
  await lines('rate-chart', 1);
  const release = await hang(/:status/);
  await isAccessible('stale');
  release();
  await lacks('#connection', 'No answer');
  await lines('backlog-chart', 2);
  await lines('rate-chart', 2);

  // Totals that started again say nothing about a rate, even if they are higher than before.
  assert.deepEqual(await page.evaluate(async () => {
    const samples = new (await import('./samples.js')).Samples();
    [['first', 0], ['first', 10], ['second', 1700], ['second', 1705], [undefined, 0]].forEach(([countersSince, acked], at) =>
      samples.add(at, { summary: {}, serverTime: new Date(at * 1000).toISOString(), countersSince, acked }));
    return samples.all.map(({ acked }) => acked);
  }), [undefined, 10, undefined, 5, undefined]);

  // This answer is made up. The server gives it only after a member has been silent for a long time.
  const error = { status: 'DEADLINE_EXCEEDED', message: 'Partition 0 has not confirmed it.', details: [{ reason: 'COMMAND_PENDING' }] };
  await page.route(/:move/, (route) => route.fulfill({ status: 504, json: { error } }), { times: 1 });
  await click('Seek');
  await confirm('Seek', 'it is stored and will take effect, so do not repeat it');

  await click('Seek');
  await shows('#preview', 'will come again');
  const held = hold(/:move/);
  await click('Seek', 'dialog');
  const letThrough = await held;
  await page.keyboard.press('Escape');
  await shows('#outcomes', 'Seek “audit”: waiting for the server');
  await step('delete the subscription');
  letThrough();
  await shows('#outcomes', 'Seek “audit”: it failed. “audit” does not exist.');
  await lacks('#outcomes', 'waiting');
  await isAccessible('failed');
});
