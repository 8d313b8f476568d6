package dev.sluice.bench.server;

import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc;
import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.library.Stamp;
import dev.sluice.bench.library.Traffic;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Measures the time from Publish to a stream, with one call for each message and no waiting for its answer. */
final class RoundTrips {
    /** A tenth of a second's worth, which is how long Google's clients gather acks. */
    private static final int ACKS_A_CALL = Traffic.RATE / 10;

    private static final int MOST_UNCONFIRMED = 500;

    private RoundTrips() {}

    static Figures sluice(Lab lab) throws Exception {
        String topic = Api.topicName(lab.newTopic(Traffic.PARTITIONS));
        Rig.Pass pass = (server, time) -> {
            try (Api api = new Api(server.endpoint())) {
                String subscription = api.create(Api.subscription(topic));
                Figures figures = measure(api, topic, subscription, Traffic.messagesIn(time, Traffic.RATE));
                api.delete(subscription);
                return figures;
            }
        };
        return Rig.sluice(lab).warmAndMeasure(Rig.SLOW_TO_WARM, pass);
    }

    private static Figures measure(Api api, String topic, String subscription, int messages) throws Exception {
        // The message after the measured ones is sent first, to see that the stream is open.
        long[] nanos = new long[messages + 1];
        Inbox inbox = new Inbox(nanos.length, false);
        Receivers.stream(api, subscription, inbox, Receivers.OUTSTANDING, ACKS_A_CALL, value -> {
            nanos[Stamp.number(value)] = System.nanoTime() - Traffic.sentAt(value);
            inbox.receive(value);
        });
        Publishing.send(api, topic, List.of(Publishing.value(messages)));
        inbox.awaitExactly(1);

        var publisher = PublisherGrpc.newStub(api.channel);
        Semaphore room = new Semaphore(MOST_UNCONFIRMED);
        long start = System.nanoTime();
        for (int i = 0; i < messages; i++) {
            long due = start + i * 1_000_000_000L / Traffic.RATE;
            LockSupport.parkNanos(due - System.nanoTime());
            // A message that had to wait for room is timed from when it was due, so that falling behind shows.
            long sentAt = room.availablePermits() == 0 ? due : System.nanoTime();
            if (!room.tryAcquire(1, TimeUnit.MINUTES)) {
                inbox.check();
                throw new IllegalStateException("no publish was answered for a minute");
            }
            byte[] value = Publishing.value(i);
            ByteBuffer.wrap(value).putLong(Stamp.BYTES, sentAt);
            publisher.publish(
                    Api.add(PublishRequest.newBuilder().setTopic(topic), value).build(),
                    inbox.observer(ids -> room.release()));
        }
        inbox.awaitExactly(nanos.length);
        Arrays.sort(nanos, 0, messages);
        return Figures.of(Figure.MEDIAN_LATENCY, nanos[messages / 2] / 1e6)
                .and(Figure.P99_LATENCY, nanos[(int) (messages * 0.99)] / 1e6);
    }
}
