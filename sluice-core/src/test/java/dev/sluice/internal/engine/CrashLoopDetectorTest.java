package dev.sluice.internal.engine;

import static dev.sluice.internal.engine.SteppedSubscriber.HANGS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Diagnosis.Finding;
import dev.sluice.Diagnosis.Kind;
import dev.sluice.internal.admin.Doctor;
import dev.sluice.internal.admin.GroupFacts;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.AckLedger.Mark;
import dev.sluice.internal.checkpoint.AckLedger.Note;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Ranges;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CrashLoopDetectorTest {
    private final SteppedSubscriber subscriber = new SteppedSubscriber();

    private void crash(int times, long afterMillis) {
        for (int i = 0; i < times; i++) {
            subscriber.start();
            subscriber.run(afterMillis);
        }
        subscriber.acked.clear();
        subscriber.start();
    }

    private List<Finding> findings() {
        Map<TopicPartition, Checkpoint> stored = Map.of(SteppedSubscriber.ID, subscriber.stored);
        return Doctor.findings(new GroupFacts(
                Instant.EPOCH, 1, stored, Optional.empty(), false, (partition, offset) -> "", GroupFacts.Reports.NONE));
    }

    @ParameterizedTest
    @CsvSource({"3, 100, false", "3, 10000, false", "8, 100, false", "3, 10000, true"})
    void crashesThatNoMessageCausedCostLittleSpeed(int crashes, int keys, boolean duringAnOutage) {
        subscriber.millis = offset -> 200;
        subscriber.fails = offset -> duringAnOutage;
        subscriber.publish(20_000, "k", keys);
        crash(crashes, 3_500);
        subscriber.fails = offset -> false;

        subscriber.run(15_000);

        // 64 calls of 200 ms at a time come to 4,800 in 15 s.
        assertThat(subscriber.acked.size()).isGreaterThan(4_000);
        assertThat(subscriber.charged.isEmpty()).isNotEqualTo(duringAnOutage);
    }

    @Test
    void theSearchIsLoggedAndShownUntilItIsOver() {
        subscriber.millis = offset -> 200;
        subscriber.publish(2_000, "k", 2_000);
        crash(3, 500);

        subscriber.run(100);
        assertThat(subscriber.status().intakePaused().orElse("")).contains("searching", "suspects");
        assertThat(subscriber.warnings).last().asString().contains("orders-0", "searching", "suspects");
        assertThat(findings()).singleElement().satisfies(finding -> {
            assertThat(finding.kind()).isEqualTo(Kind.CRASH_LOOP);
            assertThat(finding.what()).contains("searching");
        });

        subscriber.run(15_000);
        assertThat(findings()).isEmpty();
        assertThat(subscriber.status().intakePaused()).isEmpty();
        assertThat(subscriber.stored.uncleanStarts()).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({
        "0, 1000, 20, 0",
        "37, 1000, 20, 0",
        "99, 10, 0, 0",
        "7, 1, 20, 20",
        "0, 1000, 200, 8000",
        "5, 50, 9000, 5000"
    })
    void aKillerIsDeadLetteredAndNoOtherMessageLosesAnAttempt(long killer, int keys, long usual, long untilDeath) {
        subscriber.maxAttempts = 3;
        subscriber.kills = offset -> offset == killer;
        subscriber.millis = offset -> offset == killer ? untilDeath : usual;
        subscriber.publish(200, "k", keys);
        subscriber.start();

        subscriber.run(400_000);

        assertThat(subscriber.deadLettered).containsExactly(killer);
        assertThat(subscriber.charged).isEqualTo(Map.of(killer, 3));
        assertThat(Set.copyOf(subscriber.acked)).hasSize(199);
        // Three deaths find the suspects, at most eight halve them, and each of the rest costs an attempt.
        assertThat(subscriber.deaths).isLessThanOrEqualTo(3 + 8 + 3);
    }

    @ParameterizedTest
    @ValueSource(longs = {35_000, 48_000, 100_000})
    void aKillerThatOutlastsEveryTrialIsDeadLetteredToo(long untilDeath) {
        subscriber.maxAttempts = 2;
        subscriber.kills = offset -> offset == 3;
        subscriber.millis = offset -> offset == 3 ? untilDeath : 20;
        subscriber.publish(20, "k", 20);
        subscriber.start();

        subscriber.run(2_000_000);

        assertThat(subscriber.deadLettered).containsExactly(3L);
        assertThat(subscriber.charged).containsOnlyKeys(3L);
    }

    @Test
    void theMarksOfASearchOneByOneAreTakenUp() {
        subscriber.maxAttempts = 2;
        subscriber.kills = offset -> offset == 2;
        subscriber.publish(4, "k", 4);
        List<Note> notes =
                List.of(new Note(0, 0, Mark.SUSPECT), new Note(1, 0, Mark.ANNOUNCED), new Note(2, 0, Mark.ALONE));
        AckLedger ledger = new AckLedger(4, Ranges.of(0, 4), List.of(), notes);
        subscriber.stored = new Checkpoint(subscriber.stored.scope(), ledger, -1, 4, Checkpoint.Horizon.NONE);
        subscriber.start();

        subscriber.run(5_000);

        assertThat(subscriber.deaths).isOne();
        assertThat(subscriber.deadLettered).containsExactly(2L);
        assertThat(subscriber.acked).containsExactlyInAnyOrder(0L, 1L, 3L);
    }

    @Test
    void severalKillersAreAllFoundBesideACallThatHangs() {
        List<Long> killers = List.of(3L, 4L, 50L, 120L);
        subscriber.maxAttempts = 2;
        subscriber.kills = killers::contains;
        subscriber.millis = offset -> offset == 10 ? HANGS : 20;
        subscriber.publish(200, "k", 200);
        subscriber.start();

        subscriber.run(1_000_000);

        assertThat(subscriber.deadLettered).containsExactlyInAnyOrderElementsOf(killers);
        assertThat(subscriber.charged).containsOnlyKeys(killers);
        assertThat(Set.copyOf(subscriber.acked)).hasSize(195);
    }
}
