package dev.sluice.bench.library;

import static dev.sluice.bench.harness.Figure.HEAP;
import static dev.sluice.bench.harness.Figure.RATE;
import static dev.sluice.bench.harness.Target.atLeast;
import static dev.sluice.bench.harness.Target.atMost;
import static dev.sluice.bench.library.SpeedWorkloads.SLUICE;
import static dev.sluice.bench.library.SpeedWorkloads.TOPIC;

import dev.sluice.Ordering;
import dev.sluice.bench.harness.Workload;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** What outages, deferrals, limits and delays cost, and how exact they are. */
public final class PolicyWorkloads {
    private static final Duration WAIT = Duration.ofSeconds(5);

    private PolicyWorkloads() {}

    public static List<Workload> all() {
        return List.of(waiting(), outage(), delayed(), onTime(), Commands.workload());
    }

    private static Workload waiting() {
        return new Workload("waiting", "The no-op handler with 10% of calls deferred, or a limit for each key")
                .contender(SLUICE, SpeedWorkloads.SLUICE_NO_OP)
                .contender("sluice-deferring", Backlog.trial(TOPIC, Job.NO_OP, Sluices.DEFERRING))
                .contender("sluice-key-limit", Backlog.trial(TOPIC, Job.NO_OP, Sluices.KEY_LIMITED))
                .target(atLeast("sluice-deferring", RATE, 0.6).times(SLUICE))
                .target(atLeast("sluice-key-limit", RATE, 0.6).times(SLUICE));
    }

    private static Workload outage() {
        Workload workload = new Workload("outage", "A dependency of a 10 ms handler is down for a minute");
        for (Outage.Place place : Outage.Place.values()) {
            workload.contender(place.contender, Outage.trial(TOPIC, place))
                    .target(atMost(place.contender, Outage.DEAD_LETTERS, 0))
                    .target(atMost(place.contender, Outage.PROBES, 10))
                    .target(atMost(place.contender, Outage.RECOVERY, 5_000));
        }
        return workload;
    }

    private static Workload delayed() {
        return new Workload("delayed", "Ten million messages wait for their delay")
                .contender(SLUICE, Idle.delayed(new Dataset(10_000_000)))
                .target(atMost(SLUICE, HEAP, Contender.SLUICE_HEAP));
    }

    private static Workload onTime() {
        Duration spread = WAIT.multipliedBy(2);
        return new Workload("on-time", "How late messages come that wait, at 5,000 a second")
                .contender(
                        "sluice-delay",
                        Lateness.trial(
                                timestamp -> timestamp + WAIT.toMillis(),
                                (subscription, due) -> subscription.delay(WAIT)))
                .contender(
                        "sluice-not-before",
                        Lateness.trial(
                                timestamp -> timestamp + WAIT.toMillis() + timestamp * 7_919 % spread.toMillis(),
                                (subscription, due) -> subscription
                                        .ordering(Ordering.NONE)
                                        .notBefore(record -> Instant.ofEpochMilli(due.of(record.timestamp())))))
                .target(atLeast("sluice-delay", Lateness.LEAST, 0))
                .target(atMost("sluice-delay", Lateness.MOST, 100))
                .target(atLeast("sluice-not-before", Lateness.LEAST, 0))
                .target(atMost("sluice-not-before", Lateness.MOST, 100));
    }
}
