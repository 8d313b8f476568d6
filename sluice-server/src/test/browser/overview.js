// The first screen: worst first across projects, in pages, with a filter.
import assert from 'node:assert/strict';
import { click, given, isAccessible, lacks, open, page, requests, run, shows, step, texts } from './harness.js';

const names = () => texts('#list tbody a');

await run(async () => {
  await open('?filter=fleet');
  await shows('#counts', `${given.count} in all projects`);
  await shows('#verdict', 'Nothing needs action');
  assert.equal((await names()).length, 50);
  assert(!(await names()).includes('fleet-webhook'));

  await page.locator('#list tbody a').first().hover();
  const before = await names();
  await step('take the endpoint down');
  await shows('#verdict', '1 subscription needs action');
  await shows('#unsorted');
  await shows('#list tbody tr', /Needs action\s*fleet-webhook/);
  assert.deepEqual((await names()).slice(0, before.length), before, 'the rows under the pointer keep their places');
  await page.mouse.move(0, 0);
  await shows('#list tbody tr:first-child', /Needs action\s*fleet-webhook/);
  assert.deepEqual(requests.filter((url) => url.includes(':status')), []);

  await click('Next');
  await lacks('#list', 'fleet-webhook');
  assert.equal((await names()).length, given.count - 50);
  await page.getByLabel('Filter').fill('fleet-50');
  await shows('#counts', '1 in all projects');
  assert.deepEqual(await names(), ['fleet-50']);
  await page.getByLabel('Filter').fill('no such & name');
  await shows('#nothing', 'No subscription matches');

  await page.getByLabel('Filter').fill('');
  await page.getByRole('combobox', { name: 'Project' }).selectOption('west');
  await shows('#counts', '1 in the project west');
  await isAccessible('overview');
  await page.getByRole('link', { name: 'fleet-webhook' }).click();
  await shows('#health', /Needs action\s*Outage since \d/);
  await shows('#findings', '503');
  await page.goBack();
  await shows('#counts', '1 in the project west');
});
