package dev.sluice.bench.server;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Dataset;
import dev.sluice.bench.library.Traffic;
import dev.sluice.bench.process.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;

/** Many subscriptions on one topic, each with one stream. */
final class FanOut {
    static final Figure READS = new Figure("bytes read from Kafka for each written", "%.2f");

    static final int WIDE = 1000;
    static final int WIDE_MESSAGES = 100_000;
    static final int WIDE_OUTSTANDING = 1000;
    static final int CONNECTIONS = 10;
    static final int LEAD_IN_SECONDS = 20;
    static final int SECONDS = 5;

    private static final int LIVE_RATE = 100;
    private static final int LIVE_ACKS_IN_CALL = 25;

    private FanOut() {}

    /** Every subscription has the whole topic as its backlog. */
    static Trial draining(int subscriptions, int messages, int outstanding) {
        return lab -> {
            Dataset.Filled topic = new Dataset(messages).in(lab);
            int count = lab.pace().count(subscriptions);
            // Creating so many subscriptions takes longer than a pass, so there is one pass with a long lead-in.
            Duration leadIn = lab.pace().seconds(LEAD_IN_SECONDS);
            Draining.oneSubscription().run(lab);
            return Rig.sluice(lab)
                    .run(
                            (server, time) -> {
                                try (var streams = new Streams(server.endpoint(), topic.topic(), count)) {
                                    var inboxes = streams.open(topic.messages(), outstanding, 1);
                                    return Draining.watch(server, inboxes, topic.messages(), leadIn, time);
                                }
                            },
                            SECONDS);
        };
    }

    /** Publishes slowly enough for all to stay near the head, and asks the broker how much of the topic it sent out. */
    static Figures live(Lab lab) throws Exception {
        String kafka = lab.kafka();
        String topic = lab.newTopic(Traffic.PARTITIONS);
        int count = lab.pace().count(WIDE);
        Rig.Pass pass = (server, time) -> {
            try (var streams = new Streams(server.endpoint(), topic, count);
                    var traffic = new Traffic(kafka, topic)) {
                int messages = Traffic.messagesIn(time, LIVE_RATE);
                var inboxes = streams.open(Traffic.PARTITIONS + messages, WIDE_OUTSTANDING, LIVE_ACKS_IN_CALL);
                traffic.open();
                for (int more : new int[] {0, messages}) {
                    traffic.send(more, LIVE_RATE, false, () -> true);
                    for (Inbox inbox : inboxes) {
                        inbox.awaitExactly(traffic.sent());
                    }
                }
                return new Figures(Map.of());
            }
        };
        return Rig.sluice(lab).run(pass, 10).and(READS, lab.timesRead(topic));
    }

    /** New subscriptions at the start of a topic. Closing deletes them. */
    private static final class Streams implements AutoCloseable {
        private final String endpoint;
        private final String[] subscriptions;
        private final List<Api> connections;

        Streams(String endpoint, String topic, int count) throws Exception {
            this.endpoint = endpoint;
            subscriptions = new String[count];
            connections =
                    Stream.generate(() -> new Api(endpoint)).limit(CONNECTIONS).toList();
            Threads.forEach(
                    count,
                    n -> subscriptions[n] = connections.get(0).createAtStart(Api.subscription(Api.topicName(topic))));
        }

        List<Inbox> open(int messages, int outstanding, int acksInCall) {
            List<Inbox> inboxes = new ArrayList<>();
            for (String subscription : subscriptions) {
                Inbox inbox = new Inbox(messages, false);
                Api api = connections.get(inboxes.size() % CONNECTIONS);
                Receivers.stream(api, subscription, inbox, outstanding, acksInCall, inbox::receive);
                inboxes.add(inbox);
            }
            return inboxes;
        }

        @Override
        public void close() throws ExecutionException {
            connections.forEach(Api::close);
            try (Api api = new Api(endpoint)) {
                Threads.forEach(subscriptions.length, n -> api.delete(subscriptions[n]));
            }
        }
    }
}
