package dev.sluice.bench.library;

import dev.sluice.Message;
import dev.sluice.Position;
import dev.sluice.Sluice;
import dev.sluice.SluiceAdmin;
import dev.sluice.Subscriber;
import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Target;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.Workload;
import dev.sluice.bench.library.Driver.Source;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/** Times each command to a subscription that has two running members. A figure is the slowest of a few cycles. */
final class Commands {
    private static final int CYCLES = 3;
    private static final int MEMBERS = 2;
    private static final Figure PAUSE = time("pause");
    private static final Figure RESUME = time("resume");
    private static final Figure DEAD_LETTER = time("dead-letter");
    private static final Figure REDRIVE = time("redrive");
    private static final Figure SEEK = time("seek");

    private final Source source;
    private final String letters;
    private final BlockingQueue<Message<byte[], byte[]>> failures = new LinkedBlockingQueue<>();
    private final Map<Figure, Double> slowest = new LinkedHashMap<>();
    /** The number of the one message that fails. */
    private volatile int failing = Stamp.NONE;

    private Commands(Source source, String letters) {
        this.source = source;
        this.letters = letters;
    }

    static Workload workload() {
        Workload workload = new Workload("commands", "Each command to a subscription with two running members")
                .contender("sluice", lab -> {
                    Source source = Source.newGroup(lab.kafka(), lab.newTopic(Traffic.PARTITIONS));
                    String letters = lab.newTopic(1);
                    return lab.measure(Contender.SLUICE_HEAP, () -> new Commands(source, letters).measure());
                });
        for (Figure command : List.of(PAUSE, RESUME, DEAD_LETTER, REDRIVE, SEEK)) {
            workload.target(Target.atMost("sluice", command, 2000));
        }
        return workload;
    }

    private static Figure time(String command) {
        return new Figure(command, "%,.0f ms");
    }

    private Figures measure() throws Exception {
        try (Subscriber first = member();
                Subscriber second = member();
                SluiceAdmin admin = Sluice.admin(source.kafka());
                var traffic = new Traffic(source.kafka(), source.topic())) {
            traffic.open();
            Progress.awaitFirst(() -> isShared(first, second) ? 1 : 0);
            for (int i = 0; i < CYCLES; i++) {
                cycle(admin, traffic);
            }
        }
        return new Figures(slowest);
    }

    private static boolean isShared(Subscriber... members) {
        return Stream.of(members)
                .allMatch(member -> member.status().partitions().size() == Traffic.PARTITIONS / MEMBERS);
    }

    private Subscriber member() {
        return Sluices.subscription(source)
                .deadLetter(letters, Integer.MAX_VALUE)
                .start(message -> {
                    if (Stamp.number(Sluices.value(message)) == failing) {
                        failures.add(message);
                        throw new IllegalStateException("this message fails until it is redriven");
                    }
                });
    }

    private void cycle(SluiceAdmin admin, Traffic traffic) throws InterruptedException {
        String name = source.group();
        failures.clear();
        failing = traffic.sent();
        traffic.send(Traffic.RATE / 10, Traffic.RATE, false, () -> true);
        var stuck = Objects.requireNonNull(failures.poll(1, TimeUnit.MINUTES), "no message failed");
        var partition = new TopicPartition(source.topic(), stuck.partition());
        measure(PAUSE, () -> admin.pause(name));
        measure(RESUME, () -> admin.resume(name));
        measure(DEAD_LETTER, () -> admin.deadLetter(name, partition, stuck.offset()));
        failing = Stamp.NONE;
        measure(REDRIVE, () -> {
            var sent = admin.deadLetters(name, letters).redrive(letter -> true).sent();
            if (sent.size() != 1) {
                throw new IllegalStateException("the redrive sent " + sent + ", and not the one new letter");
            }
        });
        measure(SEEK, () -> admin.seek(name, Position.beginning()));
    }

    private void measure(Figure figure, Runnable command) {
        long start = System.nanoTime();
        command.run();
        slowest.merge(figure, Usage.millisSince(start), Math::max);
    }
}
