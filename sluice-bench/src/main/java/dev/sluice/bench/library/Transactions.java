package dev.sluice.bench.library;

import static dev.sluice.bench.harness.Figure.CPU;
import static dev.sluice.bench.harness.Figure.RATE;

import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Trial;
import java.time.Duration;
import java.util.Map;
import java.util.function.Function;
import org.apache.kafka.common.TopicPartition;

/** Measures copying a topic exactly once. Only calls whose output a read_committed reader then finds count. */
final class Transactions {
    private Transactions() {}

    static Trial trial(Dataset dataset, Function<String, Contender> copyingTo) {
        return lab -> {
            String output = lab.newTopic(8);
            Contender warm = copyingTo.apply(lab.newTopic(8));
            var backlog = new Backlog(dataset.in(lab), Job.NO_OP, copyingTo.apply(output), lab.pace());
            return lab.measure(warm.heapMegabytes(), () -> {
                backlog.warmUp(warm);
                Tally handled = backlog.newTally();
                Figures figures = backlog.measureOnce(handled);
                double committed = (double) committed(backlog, output) / handled.count();
                return figures.and(RATE, figures.get(RATE) * committed).and(CPU, figures.get(CPU) / committed);
            });
        };
    }

    private static long committed(Backlog backlog, String output) {
        Tally tally = backlog.newTally();
        try (var consumer = Clients.consumer(backlog.topic().kafka(), Map.of())) {
            consumer.assign(consumer.partitionsFor(output).stream()
                    .map(partition -> new TopicPartition(output, partition.partition()))
                    .toList());
            Map<TopicPartition, Long> ends = consumer.endOffsets(consumer.assignment());
            while (ends.entrySet().stream().anyMatch(end -> consumer.position(end.getKey()) < end.getValue())) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    tally.begin(record.value());
                    tally.finish(record.value());
                }
            }
        }
        tally.requireOrderAndNoRepeats();
        return tally.count();
    }
}
