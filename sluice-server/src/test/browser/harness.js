// What the scripts share. Browser.java runs a script, gives it its values, and carries out the steps that it asks for.
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

export const given = JSON.parse(process.argv[2]);

const DESKTOP = { width: 1280, height: 900 };
const PHONE = { width: 360, height: 740 };
const SCREENSHOTS = process.env.SLUICE_TEST_SCREENSHOTS;
const WCAG_AA = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'];

const input = createInterface({ input: process.stdin });
const answers = input[Symbol.asyncIterator]();
const browser = await chromium.launch({
  executablePath: given.chromium,
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync',
    ...(given.keyDigest ? [`--ignore-certificate-errors-spki-list=${given.keyDigest}`] : [])],
});

// The zone is not UTC, so that a time that is read in the wrong zone shows.
export const page = await browser.newPage({ viewport: DESKTOP, timezoneId: 'Asia/Kolkata' });
page.setDefaultTimeout(40_000);

/** The address of every request so far, and the verb of each that was a POST. */
export const requests = [];
export const posts = [];
const faults = [];
page.on('pageerror', (error) => faults.push(error.stack));
page.on('console', (line) => line.type() === 'error' && !line.text().startsWith('Failed to load resource') && faults.push(line.text()));
page.on('request', (request) => {
  requests.push(request.url());
  if (!request.url().startsWith(given.origin)) faults.push(`an outside asset: ${request.url()}`);
  if (request.method() === 'POST') posts.push(request.url().split(':').at(-1));
});

/** Has the Java test do something, and waits until it is done. */
export async function step(name) {
  console.log(`STEP ${name}`);
  assert.equal((await answers.next()).value, 'done');
}

export const open = (address = '') => page.goto(`${given.origin}/console/#${address}`);
export const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
export const lacks = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor({ state: 'hidden' });
export const texts = (selector) => page.locator(selector).allTextContents();
export const button = (name, within = 'body') => page.locator(within).getByRole('button', { name, exact: true }).first();
export const click = (name, within) => button(name, within).click();
export const tab = (name) => page.getByRole('tab', { name }).click();

/** Checks that the button is marked as disabled, and that pressing it only says why. */
export async function isRefused(name, why) {
  await button(name).and(page.getByTitle(why)).waitFor();
  assert(await button(name).isDisabled());
  await button(name).press('Enter');
  await shows('#outcomes', why);
  assert.equal(await page.locator('dialog').count(), 0);
  await click('Dismiss');
}

/** Presses the dialog's button, waits for the outcome, and dismisses it. */
export async function confirm(verb, outcome) {
  await click(verb, 'dialog');
  await shows('#outcomes', outcome);
  await click('Dismiss');
}

/** Presses Tab until the button with this name has the focus, and then Enter. */
export async function pressByKeyboard(name) {
  await button(name).and(page.locator(':not([aria-disabled=true])')).waitFor();
  for (let presses = 0; (await page.evaluate(() => document.activeElement.textContent)) !== name; presses++) {
    assert(presses < 50, `the keyboard does not reach ${name}`);
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press('Enter');
}

/**
 * Checks the page as it is now against WCAG AA, on a phone in the dark scheme and wide in the light, and that it fits both. With
 * SLUICE_TEST_SCREENSHOTS set to a folder, it checks all four pairs, and saves a picture of each there.
 */
export async function isAccessible(name) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  await page.mouse.move(0, 0);
  const more = SCREENSHOTS ? [[PHONE, 'light'], [DESKTOP, 'dark']] : [];
  for (const [size, colorScheme] of [[PHONE, 'dark'], ...more, [DESKTOP, 'light']]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate((runOnly) => window.axe.run({ runOnly, preload: false, resultTypes: ['violations'] }), WCAG_AA);
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${name}-${size.width}-${colorScheme}.png`, fullPage: true });
    assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`)), [], name);
    assert(await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth), `${name} is too wide for ${size.width}`);
  }
}

/** Runs the script. It also fails if the page had an error, broke its security policy, or asked another site for anything. */
export async function run(script) {
  try {
    await script();
    assert.deepEqual(faults, []);
  } catch (error) {
    console.log(`${faults.join('\n')}\nThe page says:\n${await page.locator('body').innerText()}`);
    throw error;
  } finally {
    input.close();
    await browser.close();
  }
}
