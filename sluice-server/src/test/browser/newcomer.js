// From the empty screen to a first message by keyboard alone, and then what the page says when things are deleted.
import { isAccessible, isRefused, lacks, open, page, pressByKeyboard, run, shows, step } from './harness.js';

const { keyboard } = page;

async function type(...values) {
  for (const [i, value] of values.entries()) {
    if (i) await keyboard.press('Tab');
    await keyboard.insertText(value);
  }
}

await run(async () => {
  await open('fresh');
  await shows('#nothing', 'Start with a topic and a subscription');
  await isAccessible('empty');

  await pressByKeyboard('New topic');
  await type('1st');
  await keyboard.press('Enter');
  await shows('dialog .refusal', 'letter');
  await keyboard.press('ControlOrMeta+A');
  await type('orders');
  await keyboard.press('Enter');
  await shows('#outcomes', 'Created the topic “orders”');

  await pressByKeyboard('New subscription');
  await type('billing+eu%41');
  await isAccessible('new-subscription');
  await keyboard.press('Enter');
  await shows('#name', 'billing+eu%41');
  await shows('#health', 'Healthy');

  await pressByKeyboard('Publish a test message');
  await pressByKeyboard('Publish');
  await shows('dialog .refusal', 'needs data or an attribute');
  await page.getByLabel('Data', { exact: true }).focus();
  await type('héllo ✓', 'ann', 'from=a=b');
  await pressByKeyboard('Publish');
  await shows('#outcomes', 'Published to “orders” as message');
  await shows(':focus', 'Publish a test message');

  await page.getByRole('tab', { selected: true }).press('ArrowRight');
  await shows('#peek tbody tr', /ann\s*héllo ✓\s*from\s*a=b/);

  await step('delete the topic');
  await shows('#health', 'Topic deleted');
  await isRefused('Publish a test message', 'The topic has been deleted');

  await step('delete the subscription');
  await shows('#absent', 'There is no subscription “billing+eu%41”');
  await lacks('#health');
  await open('fresh/never-made');
  await shows('#absent', 'There is no subscription “never-made”');
});
