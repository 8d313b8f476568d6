// Signing in and out, and what the one who is signed in may do.

import { call, storedToken, storeToken } from './api.js';
import { $, el, patch, showTemplate } from './dom.js';

/** How often a page asks again for rights and settings, which seldom change. */
export const SETTINGS_POLL_MS = 10_000;

const UNKNOWN_TOKEN = 'This server does not know that token. Check that you have copied all of it.';

/** Loads the page anew, so that nothing stays on it that only the last token could see. */
function switchTo(token) {
  storeToken(token);
  location.reload();
}

export function openSignIn() {
  const view = showTemplate('sign-in-page');
  const input = $('input', view);
  const refuse = (textContent) => {
    Object.assign($('.refusal', view), { textContent, hidden: false });
    input.select();
  };
  document.title = 'Sign in · Sluice';
  patch($('#identity'));
  if (storedToken()) refuse('The server no longer accepts the token that you signed in with.');
  input.focus();
  $('form', view).onsubmit = (event) => {
    event.preventDefault();
    const token = input.value.trim();
    // The browser would refuse to send some other characters, and that would look like a server that is down.
    if (!/^[!-~]+$/.test(token)) return refuse('That is not a token. A token has only ASCII characters, and no spaces.');
    return call('projects/-', ':caller', { token })
      .then(() => switchTo(token), (error) => refuse(error.code === 'UNAUTHENTICATED' ? UNKNOWN_TOKEN : error.message));
  };
}

/** Stands in for a resource's rights until the server has told them. */
export const UNKNOWN_RIGHTS = { refusal: () => 'The server has not said yet whether you may do this.' };

/** Asks what the caller may do to a resource, and shows who that is. `refusal(permission)` is undefined for what they may do. */
export async function rightsOn(resource, signal) {
  const { principal, homeProject, permissions = [] } = await call(resource, ':caller', { signal });
  patch(
    $('#identity'),
    principal ? el('span', {}, 'Signed in as ', el('b', {}, principal)) : el('span', {}, 'Open access, no tokens'),
    principal && el('button', { onclick: () => switchTo('') }, 'Sign out'),
  );
  return {
    homeProject,
    refusal: (permission) => (permissions.includes(permission) ? undefined : `You may not do this: ${principal} lacks ${permission} on ${resource}.`),
  };
}
