// Drives the server with Google's Node client, as an application would. NodeClientTest runs it.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import {test} from 'node:test';
import {PubSub} from '@google-cloud/pubsub';

assert.match(process.env.PUBSUB_EMULATOR_HOST, /^127\.0\.0\.1:/);
assert.equal(process.env.METADATA_SERVER_DETECTION, 'none');
const pubsub = new PubSub({projectId: 'node'});

/** Listens until the handler has returned true. */
async function receive(subscription, handler) {
  await new Promise((resolve, reject) => {
    subscription.on('error', reject);
    subscription.on('message', async message => {
      try {
        if (await handler(message)) resolve();
      } catch (error) {
        reject(error);
      }
    });
  });
  await subscription.close();
}

test('resources are made, changed, listed and deleted', async () => {
  const [topic] = await pubsub.createTopic('admin');
  await assert.rejects(pubsub.createTopic('admin'), {code: 6});
  const [subscription] = await topic.createSubscription('admin', {filter: 'attributes:a'});
  await subscription.setMetadata({ackDeadlineSeconds: 30, labels: {team: 'shop'}});
  const [metadata] = await subscription.getMetadata();
  assert.equal(metadata.ackDeadlineSeconds, 30);
  assert.deepEqual(metadata.labels, {team: 'shop'});
  const [listed] = await topic.getSubscriptions();
  assert.deepEqual(listed.map(each => each.name), ['projects/node/subscriptions/admin']);
  await subscription.delete();
  await topic.delete();
  assert.deepEqual(await topic.exists(), [false]);
});

test('each key arrives in order over five streams', async () => {
  await pubsub.createTopic('ordered');
  const topic = pubsub.topic('ordered', {messageOrdering: true});
  const [subscription] = await topic.createSubscription('ordered', {enableMessageOrdering: true});
  const keys = 10;
  const each = 30;
  const publishing = [];
  for (let i = 0; i < keys * each; i++) {
    publishing.push(topic.publishMessage({json: {n: Math.floor(i / keys)}, orderingKey: `key-${i % keys}`}));
  }
  const next = new Map();
  let received = 0;
  await receive(subscription, message => {
    assert.equal(JSON.parse(message.data).n, next.get(message.orderingKey) ?? 0);
    next.set(message.orderingKey, JSON.parse(message.data).n + 1);
    message.ack();
    return ++received === keys * each;
  });
  assert.equal(new Set(await Promise.all(publishing)).size, keys * each);
});

test('a message that is nacked five times reaches the dead-letter topic', async () => {
  const [topic] = await pubsub.createTopic('failing');
  const [dead] = await pubsub.createTopic('dead');
  const [graves] = await dead.createSubscription('graves');
  const [subscription] = await topic.createSubscription('failing', {deadLetterPolicy: {deadLetterTopic: dead.name}});
  await topic.publishMessage({data: Buffer.from('poison')});
  const attempts = [];
  subscription.on('message', message => {
    attempts.push(message.deliveryAttempt);
    message.nack();
  });
  const [letter] = await once(graves, 'message');
  letter.ack();
  await Promise.all([subscription.close(), graves.close()]);
  assert.deepEqual(attempts, [1, 2, 3, 4, 5]);
  assert.equal(letter.attributes.CloudPubSubDeadLetterSourceDeliveryCount, '5');
});

test('exactly-once confirms an ack, and refuses one from before a seek', async () => {
  const [topic] = await pubsub.createTopic('once');
  const [subscription] = await topic.createSubscription('once', {enableExactlyOnceDelivery: true});
  await topic.publishMessage({data: Buffer.from('pay')});
  const [snapshot] = await subscription.createSnapshot('before');
  const outcomes = [];
  let deliveries = 0;
  await receive(subscription, async message => {
    if (++deliveries === 1) await subscription.seek(snapshot.name);
    outcomes.push(await message.ackWithResponse().catch(error => error.errorCode));
    return outcomes.length === 2;
  });
  assert.deepEqual(outcomes.sort(), ['INVALID', 'SUCCESS']);
});

test.after(() => pubsub.close());
