// The same actions on a subscription of the library, whose member is running at first.
import assert from 'node:assert/strict';
import { click, confirm, isAccessible, lacks, open, page, run, shows, step, tab } from './harness.js';

const row = (key) => page.locator('#stuck tbody tr', { hasText: key });

await run(async () => {
  await open('?filter=eu/pay');
  await shows('#list tbody tr', /Needs action\s*eu\/pay\s*local · library · payments/);
  await page.getByRole('link', { name: 'eu/pay' }).click();
  await shows('#stuck td', 'card declined');
  await row('bob').waitFor();
  await row('cat').waitFor();
  await isAccessible('library');
  await tab('Partitions');
  await shows('#partitions tbody tr', /payments-0.*127\.0\.0\.1/);
  await tab('Stuck keys');

  await row('ann').getByRole('button').click();
  await confirm('Dead-letter', 'Dead-lettered the message at offset 0');
  await row('ann').waitFor({ state: 'hidden' });

  // The row with the keyboard's focus stays where it is when its message goes, and its button does nothing more.
  const target = row('bob').getByRole('button');
  await page.mouse.move(0, 0);
  await target.press('Shift+Tab');
  await target.focus();
  await page.locator('#stuck :focus-visible').waitFor();
  await shows('#figures', /Dead letters\s*1\s*waiting/);
  const place = await target.boundingBox();
  await step('mend the message of bob');
  await shows('#stuck tbody tr', /bob.*No longer stuck/);
  assert.deepEqual(await target.boundingBox(), place);
  assert(await target.evaluate((node) => node === document.activeElement));
  assert(await target.isDisabled());
  await tab('Dead letters');
  await step('mend the message of ann');
  await click('Redrive');
  await confirm('Redrive', 'Sent 1 letter again.');
  await step('see the letter handled');

  await click('Pause');
  await confirm('Pause', 'Paused “eu/pay”');
  await shows('#health', 'Paused');
  await step('see it paused');
  await click('Resume');
  await confirm('Resume', 'Resumed “eu/pay”');
  await lacks('#health', 'Paused');

  await step('stop the member');
  await shows('#health', 'No subscriber');
  await tab('Stuck keys');
  await row('cat').getByRole('button').click();
  await confirm('Dead-letter', 'Dead-lettered the message at offset 2');

  await step('start a member');
  await lacks('#health', 'No subscriber');
  await click('Seek');
  await shows('#preview', '3 acked messages will come again');
  await confirm('Seek', 'replayed 3 messages');
});
