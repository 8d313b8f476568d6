// An operator puts a poison message aside and sends it again, while a StreamingPull client is connected.
import assert from 'node:assert/strict';
import { button, click, confirm, given, isAccessible, lacks, open, page, posts, run, shows, step, tab } from './harness.js';

async function showsAsText(selector) {
  await shows(selector, given.markup);
  assert.equal(await page.locator('main img').count(), 0);
}

await run(async () => {
  await open('poison');
  await showsAsText('#list td');
  await page.getByRole('link', { name: 'billing' }).click();
  await shows('#health', 'Needs action');
  await showsAsText('#findings');
  await showsAsText('#stuck td');
  await shows('#figures', /Acked\s*0\s*since \d\d:\d\d:\d\d/);
  await isAccessible('stuck');

  await tab('Peek');
  await showsAsText('#peek td');
  await shows('#peek td', /00 ff 10 80\s*Binary, 4 bytes/);
  await page.getByText(`${given.attributes} attributes`).click();
  assert.equal(await page.locator('#peek dt:visible').count(), given.attributes);
  assert.equal(await page.locator('#peek tbody tr').count(), 20);
  await isAccessible('peek');
  await click('Next', '#peek');
  await shows('#peek td', 'order-23');
  assert.equal(await page.locator('#peek tbody tr').count(), 5);

  await tab('Stuck keys');
  await click('Dead-letter');
  await click('Cancel');
  assert.deepEqual(posts, []);
  await click('Dead-letter');
  await confirm('Dead-letter', 'Dead-lettered the message at offset 0');
  await step('ack the rest of the key');
  await shows('#figures', /Dead letters\s*1\s*waiting/);

  await tab('Dead letters');
  await showsAsText('#letters td');
  await shows('#letters td', 'by hand');
  await isAccessible('letters');
  await click('Redrive all waiting');
  await confirm('Redrive', 'Sent 1 letter again.');
  await shows('#letters td', 'Sent again');
  assert(await button('Redrive all waiting').isDisabled());
  await step('ack the letter');
  await shows('#health', 'Healthy');
  await lacks('#findings', 'Poison message');

  await step('delete the dead-letter topic');
  await shows('#figures', 'their topic is deleted');
});
