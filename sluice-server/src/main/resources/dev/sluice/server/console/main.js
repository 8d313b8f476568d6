// Opens the page that the address names. Each page runs until its signal aborts.

import { currentPlace } from './address.js';
import { $ } from './dom.js';
import { openOverview } from './overview.js';
import { openSignIn } from './session.js';
import { openSubscription } from './subscription.js';

let page;

function leavePage() {
  page?.abort();
  $('dialog')?.close();
  page = new AbortController();
  return page.signal;
}

function route() {
  const place = currentPlace();
  if (place.name) openSubscription(place, leavePage());
  else openOverview(place, leavePage());
}

window.addEventListener('hashchange', () => {
  route();
  window.scrollTo(0, 0);
  $('main').focus({ preventScroll: true });
});
window.addEventListener('unauthenticated', () => {
  if ($('#sign-in')) return;
  leavePage();
  openSignIn();
});
route();
