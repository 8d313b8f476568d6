// Making a topic and a subscription, with the few settings that a first try needs.

import { subscriptionAddress } from './address.js';
import { call, listAll } from './api.js';
import { confirmThen, field } from './dialog.js';
import { el } from './dom.js';
import { idOf } from './format.js';

const ID_RULE = '3 to 255 letters, digits and - _ . ~ + %, starting with a letter.';

/** The topic that was made last, which the next subscription is most likely for. */
let lastTopic = '';

// The server checks the id. This pattern only keeps it from being read as another path.
const idInput = (properties) =>
  el('input', { required: true, pattern: '[^\\/:]+', title: ID_RULE, spellcheck: false, autocapitalize: 'none', autocomplete: 'off', ...properties });

const put = (name, body) => call(name, '', { method: 'PUT', body });

export function createTopic(project) {
  const id = idInput();
  confirmThen({ title: `New topic in the project “${project}”`, verb: 'Create', fields: [field('Name', id, ID_RULE)] }, async () => {
    lastTopic = idOf((await put(`projects/${project}/topics/${id.value.trim()}`, {})).name);
    return `Created the topic “${lastTopic}”. Give it a subscription before you publish, since one gets only later messages.`;
  });
}

export function createSubscription(project) {
  const id = idInput();
  const topic = idInput({ value: lastTopic });
  const deadLetterTopic = idInput({ required: false });
  const ordered = el('input', { type: 'checkbox' });
  const retained = el('input', { type: 'checkbox' });
  const topics = el('datalist', { id: 'topics' });
  [topic, deadLetterTopic].forEach((input) => input.setAttribute('list', topics.id));
  // Someone who may not list topics can still type a name.
  listAll(project, 'topics').then((all) => topics.append(...all.map(({ name }) => el('option', { value: idOf(name) }))), () => {});

  const fields = [
    field('Name', id, ID_RULE),
    field('Topic', topic),
    field('Dead-letter topic (optional)', deadLetterTopic, 'A message goes there after 5 failed attempts.'),
    field('Deliver in order', ordered, 'Messages with the same ordering key come in the order of publishing.'),
    field('Keep acked messages', retained, 'A seek can then replay them.'),
    topics,
  ];
  const topicName = (input) => `projects/${project}/topics/${input.value.trim()}`;
  const dialog = confirmThen({ title: `New subscription in the project “${project}”`, verb: 'Create', fields }, async () => {
    const { name } = await put(`projects/${project}/subscriptions/${id.value.trim()}`, {
      topic: topicName(topic),
      enableMessageOrdering: ordered.checked,
      retainAckedMessages: retained.checked,
      ...(deadLetterTopic.value.trim() && { deadLetterPolicy: { deadLetterTopic: topicName(deadLetterTopic), maxDeliveryAttempts: 5 } }),
    });
    if (dialog.open) location.hash = subscriptionAddress(name);
    return `Created the subscription “${idOf(name)}”.`;
  });
}
