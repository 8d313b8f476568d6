// The console of a server with TLS and tokens.
import assert from 'node:assert/strict';
import { click, confirm, given, isAccessible, isRefused, open, page, requests, run, shows, tab } from './harness.js';

async function enter(token) {
  await page.getByLabel('Token').fill(token);
  await click('Sign in');
}

await run(async () => {
  await open('guarded');
  await enter('not-a-token-of-this-server');
  await shows('.refusal', 'does not know that token');
  await enter('“pasted from a chat”');
  await shows('.refusal', 'only ASCII characters');
  await isAccessible('sign-in');

  await enter(` ${given.viewer} `);
  await shows('#identity', 'Signed in as user:monitor');
  await isRefused('New topic', 'user:monitor lacks pubsub.topics.create');
  await page.getByRole('link', { name: 'billing' }).click();
  await isRefused('Publish a test message', 'lacks pubsub.topics.publish');
  await isRefused('Seek', 'lacks pubsub.subscriptions.consume');
  await tab('Peek');
  await shows('#peek', 'lacks pubsub.subscriptions.consume');
  await isAccessible('viewer');
  assert(!(await page.content()).includes(given.viewer));

  await click('Sign out');
  await enter(given.owner);
  await shows('#identity', 'Signed in as user:ann');
  await tab('Peek');
  await shows('#peek td', 'card number');
  await click('Publish a test message');
  await page.getByLabel('Data', { exact: true }).fill('from the console');
  await confirm('Publish', 'Published to “orders”');
  await shows('#peek td', 'from the console');
  await open('guarded/audit');
  await shows('#absent', 'You may not see “audit”');

  await page.evaluate(() => sessionStorage.setItem('sluice.token', 'one-that-was-withdrawn'));
  await shows('.refusal', 'no longer accepts the token');
  assert.deepEqual(requests.filter((url) => url.includes(given.viewer) || url.includes(given.owner)), []);
});
