// Seeks while a StreamingPull client is connected, from a browser whose clock is a day fast.
import assert from 'node:assert/strict';
import { button, click, confirm, isAccessible, lacks, open, page, posts, run, shows, step, tab } from './harness.js';

const DAY_MS = 86_400_000;
const seekTo = (label) => page.getByLabel('Seek to').selectOption({ label });

await run(async () => {
  await page.clock.setSystemTime(Date.now() + DAY_MS);
  await open('replay/kept');
  await tab('Peek');
  await shows('#peek', 'no unacked messages');

  await click('Seek');
  await shows('#preview', '3 acked messages will come again, and 0 unacked messages will be discarded');
  await lacks('#preview', 'not kept');
  await isAccessible('seek');
  await seekTo('A time');
  await shows('#preview', '3 acked messages will come again');
  await page.getByRole('textbox', { name: 'Time' }).fill('2999-01-01T00:00');
  await shows('#preview', /Cannot seek there.*(future|after)/);
  await button('Seek', 'dialog').press('Enter');
  assert(!posts.includes('move'));

  await seekTo('10 minutes ago');
  await confirm('Seek', 'replayed 3 messages and discarded 0 messages');
  await shows('#peek td', 'third');
  await step('take the replayed messages');

  await click('Seek');
  await seekTo('Now, which discards the whole backlog');
  await shows('#preview', '3 unacked messages will be discarded');
  await confirm('Seek', 'replayed 0 messages and discarded 3 messages');
  await shows('#peek', 'no unacked messages');

  await open('replay/forgetful');
  await shows('#name', 'forgetful');
  await click('Seek');
  await shows('#preview', /No message will come again.*Acked messages are not kept/);
  await confirm('Seek', /replayed nothing and discarded nothing.*keeps acked messages/);
});
