// One subscription's page, for the server's subscriptions and the library's alike.

import { pause, publish, resume } from './actions.js';
import { overviewAddress } from './address.js';
import { call } from './api.js';
import { actionButton } from './dialog.js';
import { $, badge, el, patch, showTemplate } from './dom.js';
import { showFigures } from './figures.js';
import { showFindings } from './findings.js';
import { count, idOf, time } from './format.js';
import { healthBadge } from './health.js';
import { lettersPanel, peekPanel } from './message-panels.js';
import { poll, pollPage } from './poll.js';
import { Samples } from './samples.js';
import { seek } from './seek.js';
import { rightsOn, SETTINGS_POLL_MS, UNKNOWN_RIGHTS } from './session.js';
import { partitionsPanel, stuckPanel } from './status-panels.js';
import { setUpTabs } from './tabs.js';

const DIAGNOSIS_POLL_MS = 3000;
const KINDS = { PULL: 'Pull subscription', PUSH: 'Push subscription', EXPORT: 'Export subscription', LIBRARY: 'Library subscription' };

const nowInSeconds = () => Date.now() / 1000;

function describe({ summary: { kind, topics = [] }, deadLetterTopic }, settings = {}) {
  const attempts = settings.deadLetterPolicy?.maxDeliveryAttempts;
  return [
    `${KINDS[kind]} of ${topics.length ? topics.map(idOf).join(', ') : 'a deleted topic'}`,
    settings.enableMessageOrdering && 'ordered',
    settings.enableExactlyOnceDelivery && 'exactly once',
    settings.filter && 'filtered',
    settings.ackDeadlineSeconds && `${settings.ackDeadlineSeconds} s ack deadline`,
    deadLetterTopic && `dead letters to ${idOf(deadLetterTopic)}${attempts ? ` after ${attempts} attempts` : ''}`,
  ].filter(Boolean).join(' · ');
}

/** The full names of the topics. A library subscription's Kafka topics are topics of the home project. */
const topicsOf = ({ kind, project, topics = [] }) => topics.map((topic) => (kind === 'LIBRARY' ? `projects/${project}/topics/${topic}` : topic));

/** The page's state. The panels and the dialogs read `name`, `id`, `status` and `refusal`, and call `changed`. */
class SubscriptionPage {
  name;
  status;
  #signal;
  /** False until the first status, and while the server says that there is no such subscription. */
  #present = false;
  #stale = false;
  #samples = new Samples();
  #diagnosis;
  #settings;
  #rights = UNKNOWN_RIGHTS;
  /** The rights on each topic, by its full name. */
  #topicRights = new Map();
  #openPanel = 'stuck';
  #panels;
  #refreshStatus;
  #refreshDiagnosis;
  #refreshSettings;

  constructor(name, signal) {
    this.name = name;
    this.#signal = signal;
    this.#panels = { stuck: stuckPanel(this), peek: peekPanel(this, signal), letters: lettersPanel(this, signal), partitions: partitionsPanel(this) };
    setUpTabs($('[role=tablist]'), (panel) => {
      this.#openPanel = panel;
      this.#panels[panel].open?.();
    });
    this.#refreshStatus = pollPage(signal, {
      load: (cancelled) => this.#loadStatus(cancelled),
      show: ({ status, refused }) => (status ? this.#showStatus(status) : this.#showRefused(refused)),
      fail: () => this.#showStale(),
    });
    this.#refreshDiagnosis = poll(signal, DIAGNOSIS_POLL_MS, {
      load: async (cancelled) => (this.#present ? call(name, ':diagnose', { signal: cancelled }) : undefined),
      show: (diagnosis) => this.#showDiagnosis(diagnosis),
      fail: () => this.#showDiagnosis(undefined),
    });
    this.#refreshSettings = poll(signal, SETTINGS_POLL_MS, { load: (cancelled) => this.#loadSettings(cancelled), show: () => this.#draw() });
    window.addEventListener('resize', () => this.#draw(), { signal });
  }

  get id() {
    return this.status?.summary.id ?? idOf(this.name);
  }

  /** Why the user cannot read or move this subscription's messages, or undefined if they can. */
  get refusal() {
    return this.status.detached ? 'The subscription is detached, so it has no messages.' : this.#rights.refusal('pubsub.subscriptions.consume');
  }

  /** Reads everything again after an action, which may end after the user has left the page. */
  changed() {
    if (this.#signal.aborted) return;
    this.#refreshStatus();
    this.#refreshDiagnosis();
    this.#panels[this.#openPanel].open?.();
  }

  async #loadStatus(signal) {
    try {
      return { status: await call(this.name, ':status', { signal }) };
    } catch (error) {
      if (['NOT_FOUND', 'INVALID_ARGUMENT', 'PERMISSION_DENIED'].includes(error.code)) return { refused: error };
      throw error;
    }
  }

  async #loadSettings(signal) {
    const known = this.#rights !== UNKNOWN_RIGHTS;
    this.#rights = await rightsOn(this.name, signal);
    if (!this.#present) return;
    if (!known) this.#panels[this.#openPanel].open?.();
    const { summary } = this.status;
    this.#topicRights = new Map(await Promise.all(topicsOf(summary).map(async (topic) => [topic, await rightsOn(topic, signal)])));
    if (summary.kind !== 'LIBRARY') this.#settings = await call(this.name, '', { signal });
  }

  #showStatus(status) {
    const before = this.#present ? this.status : undefined;
    this.status = status;
    this.#present = true;
    this.#stale = false;
    this.#samples.add(nowInSeconds(), status);
    if (!before) this.#refreshSettings();
    if (status.summary.health !== before?.summary.health) this.#refreshDiagnosis();
    this.#draw();
  }

  #showStale() {
    this.#stale = true;
    this.#samples.addGap(nowInSeconds());
    if (this.#present) this.#draw();
    else this.#showAbsent(`“${this.id}” cannot be read`, 'The console keeps trying.');
  }

  #showDiagnosis(diagnosis) {
    this.#diagnosis = diagnosis;
    this.#draw();
  }

  #showRefused({ code, message }) {
    this.#present = false;
    this.#samples = new Samples();
    if (code === 'PERMISSION_DENIED') this.#showAbsent(`You may not see “${this.id}”`, message);
    else this.#showAbsent(`There is no subscription “${this.id}”`, code === 'NOT_FOUND' ? 'It has been deleted, or its name or project is misspelt.' : message);
  }

  #showAbsent(title, text) {
    $('#present').hidden = true;
    $('#absent').hidden = false;
    patch($('#absent'), el('h1', {}, title), el('p', { className: 'muted' }, text), el('a', { href: '#' }, 'See all subscriptions'));
  }

  #draw() {
    if (!this.#present) return;
    const { status } = this;
    const { summary, outage, stuckKeys = [], waitingDeadLetters } = status;
    $('#present').hidden = false;
    $('#absent').hidden = true;
    document.title = `${this.id} · Sluice`;
    patch($('#name'), this.id);
    patch(
      $('#health'),
      healthBadge(summary.health, this.#stale),
      outage && badge('bad', `Outage since ${time(outage.since)}`),
      status.paused && badge('accent', 'Paused'),
      status.topicDeleted && badge('warn', 'Topic deleted'),
      status.detached && badge('warn', 'Detached'),
      !status.active && badge('idle', 'No subscriber'),
    );
    patch($('#settings'), describe(status, this.#settings));
    patch($('#actions'), ...this.#actions());
    showFindings(summary, this.#diagnosis, this.#stale);
    showFigures(status, this.#samples.all, nowInSeconds());
    patch($('#stuck-tab'), 'Stuck keys', stuckKeys.length > 0 && ` (${count(stuckKeys.length)})`);
    patch($('#letters-tab'), 'Dead letters', waitingDeadLetters > 0 && ` (${count(waitingDeadLetters)})`);
    $('#partitions-tab').hidden = summary.kind !== 'LIBRARY';
    Object.values(this.#panels).forEach((panel) => panel.draw());
  }

  #actions() {
    const { summary, paused, topicDeleted } = this.status;
    const refusalOf = (topic) => (this.#topicRights.get(topic) ?? UNKNOWN_RIGHTS).refusal('pubsub.topics.publish');
    const topics = topicsOf(summary).filter((topic) => !refusalOf(topic));
    const noTopic = topicDeleted ? 'The topic has been deleted, so nothing can be published to it.' : refusalOf(topicsOf(summary)[0]);
    return [
      actionButton('Publish a test message', topics.length ? undefined : noTopic, () => publish(this, topics)),
      actionButton('Seek', this.refusal, () => seek(this)),
      summary.kind === 'LIBRARY' && actionButton(paused ? 'Resume' : 'Pause', this.refusal, () => (paused ? resume : pause)(this)),
    ];
  }
}

export function openSubscription({ project, name }, signal) {
  showTemplate('subscription-page');
  document.title = `${idOf(name)} · Sluice`;
  patch($('#breadcrumb'), el('a', { href: '#' }, 'All subscriptions'), ' / ', el('a', { href: overviewAddress(project) }, project));
  $('#present').hidden = true;
  $('#absent').hidden = false;
  patch($('#absent'), el('p', { className: 'muted' }, 'Reading…'));
  new SubscriptionPage(name, signal);
}
