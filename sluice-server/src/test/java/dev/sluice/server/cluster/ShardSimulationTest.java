package dev.sluice.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.server.cluster.ShardSimulation.Fault;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A failure names its seed. To replay it, run this with {@code -Dsim.first=SEED -Dsim.seeds=1}. */
class ShardSimulationTest {
    private static final long FIRST = Long.getLong("sim.first", 0);
    private static final long SEEDS = Long.getLong("sim.seeds", 300);

    @Test
    void everyPromiseHoldsThroughCrashesFreezesAndLostAnswers() {
        assertThat(violations(Fault.NONE, FIRST, SEEDS).findFirst()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "NO_FENCE, once a later holder has read",
        "NO_CONFIRMATION, once a later holder has read",
        "READ_BEFORE_FENCE, never replaces a later one",
        "LOST_ANSWER_IS_SUCCESS, served from memory is stored",
        "LOST_ANSWER_IS_SUCCESS, no confirmed commit is lost",
        "NO_TRANSACTION, whole or not at all",
        "NO_REMOVAL, never comes back"
    })
    void theChecksFindADeliberateFault(Fault fault, String promise) {
        assertThat(violations(fault, 0, 2_000).anyMatch(violation -> violation.contains(promise)))
                .isTrue();
    }

    private static Stream<String> violations(Fault fault, long first, long seeds) {
        return LongStream.range(first, first + seeds).boxed().flatMap(seed -> {
            try {
                new ShardSimulation(seed, fault).run();
                return Stream.empty();
            } catch (AssertionError violation) {
                return Stream.of("Seed " + seed + ": " + violation.getMessage());
            }
        });
    }
}
