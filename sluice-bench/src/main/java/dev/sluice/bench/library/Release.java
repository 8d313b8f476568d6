package dev.sluice.bench.library;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.harness.Usage;
import dev.sluice.bench.harness.WarmUp;
import dev.sluice.bench.library.Dataset.Filled;
import dev.sluice.bench.library.Driver.Source;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** Times the backlog of one stuck key from its release, and a plain consumer over the same stretch of the log. */
final class Release {
    private Release() {}

    static Trial drain(Dataset dataset, Contender contender) {
        return lab -> {
            Filled topic = dataset.in(lab);
            Pace pace = lab.pace();
            return lab.measure(contender.heapMegabytes(), () -> warm(topic, pace, () -> drain(topic, contender)));
        };
    }

    /** The marked key begins its partition and runs through all of it. The time includes opening the consumer. */
    static Trial plainRead(Dataset dataset) {
        return lab -> {
            Filled topic = dataset.in(lab);
            Pace pace = lab.pace();
            return lab.measure(Contender.PEER_HEAP, () -> warm(topic, pace, () -> plainRead(topic)));
        };
    }

    private static Figures warm(Filled topic, Pace pace, Lab.Measurement pass) throws Exception {
        WarmUp.run(
                pace.warmUp(),
                Usage::compileMillis,
                left -> topic.marked() * 1e3 / pass.take().get(Figure.TIME));
        return pass.take();
    }

    private static Figures drain(Filled topic, Contender contender) throws Exception {
        Job job = Job.NO_OP.marked(Job.Marked.HANG);
        Tally tally = Tally.inMemory(topic.messages(), true);
        var probe = new Probe(job, tally);
        try (var running = contender.driver().start(Source.newGroup(topic.kafka(), topic.topic()), probe)) {
            tally.awaitExactly(job.goal(topic));
            long start = System.nanoTime();
            probe.release();
            tally.awaitExactly(topic.messages());
            return finish(tally, start);
        }
    }

    private static Figures plainRead(Filled topic) {
        Tally tally = Tally.inMemory(topic.messages(), true);
        long start = System.nanoTime();
        try (var consumer = Clients.consumer(topic.kafka(), Map.of())) {
            consumer.assign(List.of(new TopicPartition(topic.topic(), 0)));
            while (tally.marked() < topic.marked()) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    tally.begin(record.value());
                    tally.finish(record.value());
                }
            }
            return finish(tally, start);
        }
    }

    private static Figures finish(Tally tally, long start) {
        Figures figures = Figures.of(Figure.TIME, (System.nanoTime() - start) / 1e6);
        tally.requireOrderAndNoRepeats();
        return figures;
    }
}
