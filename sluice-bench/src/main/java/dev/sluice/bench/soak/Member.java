package dev.sluice.bench.soak;

import dev.sluice.Message;
import dev.sluice.PartitionListener;
import dev.sluice.RetryLater;
import dev.sluice.Sluice;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.bench.process.Parent;
import dev.sluice.bench.process.Task;
import dev.sluice.bench.soak.Event.Kind;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.IntegerDeserializer;
import org.apache.kafka.common.serialization.IntegerSerializer;

/** A subscriber process: one member of each group, with a handler that is slow, fails at times, and records itself. */
record Member(String kafka, List<Group> groups, String historyFile, String repairedFolder, String process)
        implements Task {
    private static final Duration STUCK_FOR = Duration.ofSeconds(3);
    private static final int STUCK_EVERY = 300;
    private static final int OUTAGE_EVERY_SECONDS = 30;
    private static final int OUTAGE_SECONDS = 2;

    @Override
    public void run(Parent parent) throws Exception {
        try (var history = new History(Path.of(historyFile), process)) {
            List<Group> commanded = groups.stream().filter(Group::transactional).toList();
            var started = new CountDownLatch(groups.size() + commanded.size());
            BiFunction<Group, Supplier<Subscriber>, Thread> thread =
                    (group, start) -> new Thread(() -> subscribe(group, start, history, started, parent), group.name());
            List<Thread> threads = Stream.concat(
                            groups.stream().map(group -> thread.apply(group, () -> start(group, history))),
                            commanded.stream()
                                    .map(group -> thread.apply(
                                            group,
                                            () -> Operator.start(
                                                    subscription(Operator.name(group), group),
                                                    group,
                                                    Path.of(repairedFolder)))))
                    .toList();
            threads.forEach(Thread::start);
            started.await();
            parent.send("started");
            for (Thread each : threads) {
                each.join();
            }
        }
    }

    private void subscribe(
            Group group, Supplier<Subscriber> start, History history, CountDownLatch started, Parent parent) {
        try {
            Subscriber subscriber;
            try {
                subscriber = start.get();
            } finally {
                started.countDown();
            }
            new Thread(() -> closeOnRequest(subscriber, group, history, parent)).start();
            subscriber.await();
        } catch (RuntimeException | InterruptedException e) {
            e.printStackTrace();
            history.add(Kind.BROKE, group.name(), e.toString());
        }
    }

    private static void closeOnRequest(Subscriber subscriber, Group group, History history, Parent parent) {
        try (subscriber) {
            String problem = "";
            while (!parent.awaitStop(Duration.ofSeconds(1))) {
                String now = subscriber.status().problem().orElse("");
                if (!now.equals(problem)) {
                    history.add(Kind.NOTE, group.name(), now.isEmpty() ? "healthy" : "unhealthy: " + now);
                }
                problem = now;
            }
        } catch (RuntimeException | InterruptedException e) {
            history.add(Kind.BROKE, group.name(), e.toString());
        }
    }

    private Subscription<Integer, Integer> subscription(String name, Group group) {
        return Sluice.subscription(name)
                .kafka(kafka)
                .kafka(group.settings())
                .kafka(group.transactional() ? Map.of("transaction.timeout.ms", "5000") : Map.<String, String>of())
                // Eighteen members that commit as often as usual would keep a core of the cluster busy.
                .kafka(Map.of("auto.commit.interval.ms", "500"))
                .deserializers(new IntegerDeserializer(), new IntegerDeserializer())
                .concurrency(16)
                // Small enough for a stuck key to be parked.
                .readAhead(32 << 10)
                .retry(Duration.ofMillis(20), Duration.ofMillis(500));
    }

    private Subscriber start(Group group, History history) {
        var subscription =
                subscription(group.name(), group).topics(Load.TOPIC).listener(new Notes(history, group.name()));
        if (!group.transactional()) {
            return subscription.start(message -> handle(message, group, history));
        }
        return subscription.startTransactional(new IntegerSerializer(), new IntegerSerializer(), (message, output) -> {
            // Emitted first, so that the output of a failed attempt would show as a repeat.
            output.emit(group.name(), message.key(), message.value());
            handle(message, group, history);
        });
    }

    private static void handle(Message<Integer, Integer> message, Group group, History history)
            throws InterruptedException {
        int key = Objects.requireNonNull(message.key());
        int sequence = Objects.requireNonNull(message.value());
        history.add(Kind.BEGAN, group.name(), key, sequence, message.partition() + "@" + message.offset());
        Kind end = Kind.THREW;
        try {
            var random = ThreadLocalRandom.current();
            if (key != Load.HOT_KEY) {
                Thread.sleep(random.nextInt(20));
            }
            boolean stuck = key == Load.HOT_KEY
                    && sequence % STUCK_EVERY == STUCK_EVERY - 1
                    && Instant.now().isBefore(message.timestamp().plus(STUCK_FOR));
            boolean down = Instant.now().getEpochSecond() % OUTAGE_EVERY_SECONDS < OUTAGE_SECONDS;
            if (!down && random.nextInt(100) == 0) {
                throw new RetryLater(Duration.ofMillis(random.nextInt(500)));
            }
            if (down || stuck || random.nextInt(100) == 0) {
                throw new IllegalStateException("the soak fails this attempt");
            }
            end = Kind.DONE;
        } finally {
            history.add(end, group.name(), key, sequence, "attempt " + message.attempt());
        }
    }

    private record Notes(History history, String group) implements PartitionListener {
        @Override
        public void assigned(Subscriber subscriber, Set<TopicPartition> partitions) {
            history.add(Kind.NOTE, group, "assigned " + partitions);
        }

        @Override
        public void revoked(Subscriber subscriber, Set<TopicPartition> partitions) {
            history.add(Kind.NOTE, group, "revoked " + partitions);
        }

        @Override
        public void lost(Subscriber subscriber, Set<TopicPartition> partitions) {
            history.add(Kind.NOTE, group, "lost " + partitions);
        }
    }
}
