// The first screen: whether anything is wrong, and every subscription, worst first.

import { overviewAddress, subscriptionAddress } from './address.js';
import { call, query } from './api.js';
import { createSubscription, createTopic } from './create.js';
import { actionButton } from './dialog.js';
import { $, badge, el, notice, patch, showTemplate } from './dom.js';
import { age, count, countIfKnown, idOf, oldestAge, plural } from './format.js';
import { healthBadge, levelOf } from './health.js';
import { poll, pollPage } from './poll.js';
import { Pager, Rows } from './rows.js';
import { rightsOn, SETTINGS_POLL_MS, UNKNOWN_RIGHTS } from './session.js';

const PAGE_SIZE = 50;
/** With many subscriptions the server takes a while to look at all. A row says how old it is if that is more than this. */
const RECENT_SECONDS = 10;

function verdictOf({ counts: { total, needsAction, unknown } = {}, warning }) {
  if (needsAction) return ['bad', `${plural(needsAction, 'subscription')} ${needsAction === 1 ? 'needs' : 'need'} action`];
  if (unknown) return ['warn', `The health of ${plural(unknown, 'subscription')} is unknown`];
  if (warning) return ['warn', 'Some subscriptions may be missing'];
  return total ? ['good', 'Nothing needs action'] : ['idle', 'No subscriptions'];
}

function showVerdict([tone, text]) {
  $('#verdict').className = `dot ${tone}`;
  patch($('#verdict'), text);
  document.title = `${text} · Sluice`;
}

function showCounts({ total, needsAction, unknown, notice: notices, healthy } = {}, { project, filter }) {
  const part = (health, value, words) => value > 0 && el('span', { className: `dot ${levelOf(health).tone}` }, `${count(value)} ${words}`);
  patch(
    $('#counts'),
    el('span', {}, `${count(total)} in ${project ? `the project ${project}` : 'all projects'}${filter && ` with “${filter}”`}`),
    part('NEEDS_ACTION', needsAction, needsAction === 1 ? 'needs action' : 'need action'),
    part('UNKNOWN', unknown, 'unknown'),
    part('NOTICE', notices, 'with a notice'),
    part('HEALTHY', healthy, 'healthy'),
  );
}

function cells(summary, { gone, stale, serverTime }) {
  const { name, id, project, kind, topics = [], health, reason, backlog, checkedAt } = summary;
  const seconds = (Date.parse(serverTime) - Date.parse(checkedAt)) / 1000;
  return [
    gone ? badge('idle', 'Off this page') : [healthBadge(health, stale), seconds > RECENT_SECONDS && el('small', {}, `checked ${age(seconds)} ago`)],
    [
      el('a', { href: subscriptionAddress(name) }, id),
      el('small', {}, [project, kind?.toLowerCase(), topics.map(idOf).join(', ')].filter(Boolean).join(' · ')),
    ],
    reason && el('p', { className: 'clamp', title: reason }, reason),
    countIfKnown(backlog),
    oldestAge(summary),
  ];
}

export function openOverview({ project, filter }, signal) {
  const view = showTemplate('overview-page');
  const search = { project, filter };
  let rights = UNKNOWN_RIGHTS;
  let overview;
  let stale = false;
  let searched = false;

  const rows = new Rows($('#list'), ({ name }) => name, (summary, gone) => cells(summary, { gone, stale, serverTime: overview.serverTime }));
  const pager = new Pager($('.pager', view), reload);
  const ownProject = () => search.project || rights.homeProject;

  function createButtons(className) {
    return [
      actionButton('New topic', rights.refusal('pubsub.topics.create'), () => createTopic(ownProject()), className),
      actionButton('New subscription', rights.refusal('pubsub.subscriptions.create'), () => createSubscription(ownProject()), className),
    ];
  }

  function showControls() {
    const empty = Boolean(overview) && !overview.counts?.total && !overview.warning;
    const welcome = empty && !search.filter;
    patch($('#create'), ...(welcome ? [] : createButtons()));
    $('#nothing').hidden = !empty;
    patch($('#nothing'), ...(welcome ? [
      el('h2', {}, 'Start with a topic and a subscription'),
      el('p', { className: 'muted' }, 'Publishers send messages to a topic. A subscription keeps each of them until a subscriber acks it. '
        + 'This page lists every subscription that you may see, also those of applications that use the library.'),
      el('div', { className: 'bar' }, ...createButtons('primary')),
    ] : [el('p', { className: 'muted' }, 'No subscription matches the filter.')]));
    const projects = new Set([...(overview?.projects ?? []), search.project].filter(Boolean).sort());
    patch($('#project'), el('option', { value: '' }, 'All projects'), ...[...projects].map((value) => el('option', { value }, value)));
    if ($('#project').value !== search.project) $('#project').value = search.project;
  }

  const refresh = pollPage(signal, {
    load: (cancelled) => call(
      `projects/${search.project || '-'}`,
      `:overview${query({ filter: search.filter, pageSize: PAGE_SIZE, pageToken: pager.token })}`,
      { signal: cancelled },
    ),
    show(reply) {
      overview = reply;
      stale = false;
      showVerdict(verdictOf(overview));
      showCounts(overview.counts, search);
      patch($('#warning'), overview.warning && notice('warn', 'Incomplete', overview.warning));
      showControls();
      if (searched) rows.replace(overview.subscriptions ?? []);
      else rows.show(overview.subscriptions ?? []);
      searched = false;
      pager.show(overview.nextPageToken);
    },
    fail() {
      stale = true;
      showVerdict(['idle', overview ? 'Not up to date' : 'The subscriptions cannot be read']);
      patch($('#counts'));
      rows.show(overview?.subscriptions ?? []);
    },
  });

  const refreshRights = poll(signal, SETTINGS_POLL_MS, {
    load: async (cancelled) => rightsOn(`projects/${ownProject() ?? (await rightsOn('projects/-', cancelled)).homeProject}`, cancelled),
    show(value) {
      rights = value;
      showControls();
    },
  });

  function reload() {
    searched = true;
    refresh();
  }

  function changeSearch(change) {
    Object.assign(search, change);
    history.replaceState(null, '', overviewAddress(search.project, search.filter));
    pager.reset();
    reload();
  }

  $('#filter').value = filter;
  $('#filter').oninput = ({ target }) => changeSearch({ filter: target.value.trim() });
  $('#project').onchange = ({ target }) => {
    changeSearch({ project: target.value });
    refreshRights();
  };
  showControls();
}
