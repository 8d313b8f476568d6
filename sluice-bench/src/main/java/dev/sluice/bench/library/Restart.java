package dev.sluice.bench.library;

import dev.sluice.bench.harness.Figure;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Lab;
import dev.sluice.bench.harness.Trial;
import dev.sluice.bench.library.Driver.Source;
import dev.sluice.bench.process.Child;
import java.nio.file.Path;
import java.time.Duration;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;

/** Stops a contender in the middle of a topic, lets a second JVM finish it, and counts what came twice. */
final class Restart {
    static final Figure REPEATS = new Figure("repeats", "%,.0f");
    private static final Figure BEFORE = new Figure("done before the stop", "%,.0f");

    private Restart() {}

    /** How the first JVM ends. */
    enum Stop {
        KILL,
        CLEAN
    }

    static Trial trial(Dataset dataset, Job job, Stop stop, Contender contender) {
        return lab -> {
            Dataset.Filled topic = dataset.in(lab);
            int messages = topic.messages();
            Source source = Source.newGroup(topic.kafka(), topic.topic());
            String file = lab.newFolder().resolve("tally").toString();
            try (Child first = lab.jvm(contender.heapMegabytes()).start(parent -> {
                Tally tally = Tally.inFile(Path.of(file), messages);
                try (var running = contender.driver().start(source, new Probe(job, tally))) {
                    Progress.awaitFirst(tally::count);
                    parent.send("running");
                    parent.awaitStop();
                }
                tally.requireOrderAndNoRepeats();
            })) {
                first.receive(String.class, Lab.PATIENCE);
                Thread.sleep(lab.pace().seconds(job.seconds()).toMillis());
                if (stop == Stop.CLEAN) {
                    first.askToStop();
                    first.awaitExit(Lab.PATIENCE);
                }
            }
            if (stop == Stop.KILL) {
                // Spares the wait for the dead member's session.
                lab.admin()
                        .removeMembersFromConsumerGroup(source.group(), new RemoveMembersFromConsumerGroupOptions())
                        .all()
                        .get();
            }
            return lab.measure(contender.heapMegabytes(), () -> finish(contender, source, file, messages));
        };
    }

    private static Figures finish(Contender contender, Source source, String file, int messages) throws Exception {
        Tally tally = Tally.inFile(Path.of(file), messages);
        long missing = tally.missing();
        try (var running = contender.driver().start(source, new Probe(Job.NO_OP, tally))) {
            Progress.awaitFirst(tally::count);
            Progress.await(tally::count, missing, Duration.ofMinutes(1));
        }
        tally.requireOrder();
        if (tally.missing() > 0) {
            throw new IllegalStateException(tally.missing() + " messages never came after the restart");
        }
        return Figures.of(REPEATS, (double) tally.repeats()).and(BEFORE, (double) (messages - missing));
    }
}
