// Uses the console as an operator would. ConsoleTest prepares the server, and checks afterwards what came of it.
import assert from 'node:assert/strict';
import { chromium } from 'playwright-core';

const [executablePath, origin, markup] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
});
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
  page.setDefaultTimeout(40_000);
  const faults = [];
  const posts = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (line) => line.type() === 'error' && !line.text().includes('status of 400') && faults.push(line.text()));
  page.on('request', (request) => {
    if (!request.url().startsWith(origin)) faults.push(`an outside asset: ${request.url()}`);
    if (request.method() === 'POST') posts.push(request.url().split(':').at(-1));
  });
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const click = (name, within = 'main') => page.locator(within).getByRole('button', { name, exact: true }).first().click();
  const tab = (name) => page.getByRole('tab', { name }).click();
  const confirm = async (verb, outcome) => {
    await click(verb, 'dialog');
    await shows('#toast', outcome);
  };
  const staysText = async (panel) => {
    await shows(`${panel} td`, markup);
    assert.equal(await page.locator('main img').count(), 0);
  };

  await page.goto(`${origin}/console`);
  await page.waitForFunction(() => document.querySelector('#project').value === 'local');
  await page.getByLabel('Project').fill('console');
  await page.keyboard.press('Enter');
  await shows('nav a', /audit\s*No subscriber\s*3 unacked/);
  await page.locator('nav a', { hasText: 'billing+eu' }).click();
  await shows('#health', 'Needs action');
  await shows('#findings', `key '${markup}'`);
  await staysText('#stuck');
  await shows('#stuck td', 'it was nacked');
  await shows('#backlog-chart', '3 unacked');
  await page.waitForFunction(() => document.querySelector('#backlog-chart polyline').points.length > 1);

  await tab('Peek');
  await staysText('#peek');
  assert.equal(await page.locator('#peek tbody tr').count(), 3);

  await tab('Stuck keys');
  await click('Dead-letter');
  await confirm('Dead-letter', 'The message is dead-lettered');
  await tab('Dead letters');
  await staysText('#letters');
  await shows('#letters td', 'by hand');

  await click('Redrive all waiting');
  await click('Cancel', 'dialog');
  await click('Seek');
  await click('Cancel', 'dialog');
  assert.deepEqual(posts, ['deadLetter']);
  await click('Redrive');
  await confirm('Redrive', 'Sent 1 again');
  await shows('#letters td', 'Sent again');

  await page.locator('nav a', { hasText: 'audit' }).click();
  await shows('#name', 'audit');
  await click('Seek');
  await page.getByLabel('Seek to').selectOption('now');
  await confirm('Seek', 'Moved audit');

  await click('Publish a test message');
  await click('Publish', 'dialog');
  await shows('#refusal', 'messages[0]');
  await page.getByLabel('Data').fill('héllo ✓');
  await page.getByLabel('Attributes').fill('from=a=b');
  await confirm('Publish', 'Published as message');
  await tab('Peek');
  await shows('#peek td', 'héllo ✓');

  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
