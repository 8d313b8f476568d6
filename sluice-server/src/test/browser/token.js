// Uses the console of a server with TLS and tokens. It trusts the one key whose digest it is given.
import assert from 'node:assert/strict';
import { chromium } from 'playwright-core';

const [executablePath, origin, keyDigest, viewer, owner] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync',
    `--ignore-certificate-errors-spki-list=${keyDigest}`],
});
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(40_000);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('request', (request) => [viewer, owner].some((token) => request.url().includes(token)) && faults.push('a token in a URL'));
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const click = (name) => page.getByRole('button', { name, exact: true }).click();
  const enter = async (token) => {
    await page.getByLabel('Bearer token').fill(token);
    await Promise.all([page.waitForEvent('load'), click('Use it')]);
  };
  const publish = async () => {
    await click('Publish a test message');
    await page.getByLabel('Data').fill('from the console');
    await click('Publish');
  };

  await page.goto(`${origin}/console/#guarded`);
  await enter('not-a-token-of-this-server');
  await shows('#outage', 'does not know that token');

  await click('Use a token');
  await enter(viewer);
  await shows('nav a', /billing.*1 unacked/);
  await page.getByRole('tab', { name: 'Peek' }).click();
  await shows('#peek', 'lacks pubsub.subscriptions.consume');
  await publish();
  await shows('#refusal', 'lacks pubsub.topics.publish');
  await click('Cancel');
  assert(!(await page.content()).includes(viewer));

  await click('Use a token');
  await enter(owner);
  await shows('#outage', 'add #guarded/NAME');
  await page.goto(`${origin}/console/#guarded/billing`);
  await page.getByRole('tab', { name: 'Peek' }).click();
  await shows('#peek td', 'card number');
  await publish();
  await shows('#toast', 'Published as message');

  await click('Forget the token');
  await shows('#outage', 'needs the header');
  assert(!(await page.content()).includes('card number'));
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
