// The list of subscriptions, and which one is open. The address holds it, as #PROJECT/SUBSCRIPTION.

import { call, hasToken, healthOf, list, useToken } from './api.js';
import { open } from './detail.js';
import { $, compact, confirmThen, el, idOf, patch, repeat } from './dom.js';

/** Each one that is listed is asked for its status. */
const MOST_LISTED = 50;

const home = await (await fetch('home.json')).json();
const statuses = new Map();
let subscriptions = [];
let opened;
let asked = hasToken();

function place() {
  const [project, id] = location.hash.slice(1).split('/');
  return { project: project || home.project, id };
}

function listed() {
  const wanted = $('#filter').value.toLowerCase();
  return subscriptions.filter(({ name }) => idOf(name).toLowerCase().includes(wanted));
}

function show() {
  const { project, id } = place();
  const chosen = subscriptions.find(({ name }) => idOf(name) === id) ?? (id ? undefined : subscriptions[0]);
  $('#detail').hidden = !chosen;
  if (chosen?.name !== opened?.subscription.name) {
    opened?.close();
    const page = (opened = chosen && { subscription: chosen });
    if (page) page.close = open(() => page.subscription);
  }
  if (opened) opened.subscription = chosen;

  const matches = listed();
  patch($('#subscriptions'), ...matches.slice(0, MOST_LISTED).map(({ name }) => {
    const status = statuses.get(name);
    const [tone, word] = status ? healthOf(status) : ['idle', 'Unknown'];
    return el(
      'a',
      { href: `#${project}/${idOf(name)}`, ariaCurrent: String(name === chosen?.name), title: name },
      el('b', {}, idOf(name)),
      el('small', { className: `dot ${tone}` }, word),
      el('small', {}, status ? `${compact(status.backlog)} unacked` : ''),
    );
  }));
  $('#list-note').textContent = matches.length > MOST_LISTED ? `${matches.length - MOST_LISTED} more. Filter to see them.` : '';
}

/** Someone who may not list a project can still open the one subscription that the address names. */
async function visible({ project, id }) {
  try {
    return await list(project, 'subscriptions');
  } catch (error) {
    if (error.status !== 403) throw error;
    if (id) return [await call(`projects/${project}/subscriptions/${id}`)];
    error.message += ` To open one subscription, add #${project}/NAME to the address.`;
    throw error;
  }
}

/** Loads the page anew, so that nothing stays on it that only the last token could see. */
function switchTo(token) {
  useToken(token);
  location.reload();
  return '';
}

function askForToken() {
  asked = true;
  const consequence = 'The console can do what the token may. It is kept in this tab only.';
  const fields = [['Bearer token', el('input', { type: 'password', autocomplete: 'off', required: true })]];
  confirmThen({ title: 'Use a token', consequence, verb: 'Use it', fields }, switchTo);
}

async function refresh() {
  const { project } = place();
  try {
    const found = await visible(place());
    if (project !== place().project) return;
    subscriptions = found;
    show();
    $('#outage').hidden = true;
    $('#welcome').hidden = Boolean(opened);
  } catch (error) {
    Object.assign($('#outage'), { textContent: error.message, hidden: false });
    if (error.status === 401 && !asked) askForToken();
    return;
  }
  for (const { name } of listed().slice(0, MOST_LISTED)) {
    statuses.set(name, await call(name, ':status').catch(() => undefined));
    show();
  }
}

$('#project').value = place().project;
$('#project').onchange = () => (location.hash = $('#project').value.trim());
$('#filter').oninput = show;
$('#sign-in').onclick = askForToken;
$('#sign-out').onclick = () => switchTo('');
$('#sign-out').hidden = !hasToken();
window.onhashchange = () => {
  const { project, id } = place();
  $('#project').value = project;
  if (!subscriptions.some(({ name }) => name.startsWith(`projects/${project}/`) && (!id || idOf(name) === id))) {
    subscriptions = [];
    refresh();
  }
  $('#welcome').hidden = true;
  show();
};
repeat(3000, refresh);
