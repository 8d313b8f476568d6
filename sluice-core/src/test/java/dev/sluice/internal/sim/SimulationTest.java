package dev.sluice.internal.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.sluice.internal.history.Promise;
import java.util.EnumSet;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Runs {@code sim.seeds} seeds from {@code sim.first} on. To replay one, give {@code -Dsim.first=SEED -Dsim.seeds=1
 * -Dsim.trace=true}.
 */
class SimulationTest {
    private static final int USUAL_SEEDS = 1_000;

    @Test
    void everyPromiseHoldsOnEveryPath() {
        long first = Long.getLong("sim.first", 0);
        int seeds = Integer.getInteger("sim.seeds", USUAL_SEEDS);
        Set<Coverage> reached = EnumSet.noneOf(Coverage.class);

        for (long seed = first; seed < first + seeds; seed++) {
            reached.addAll(run(seed).reached);
        }

        if (seeds >= USUAL_SEEDS) {
            assertThat(reached).containsExactly(Coverage.values());
        }
    }

    private static World run(long seed) {
        Simulation simulation = new Simulation(seed, null);
        try {
            simulation.run();
        } catch (RuntimeException | AssertionError e) {
            throw new AssertionError("Seed " + seed + " failed: " + simulation.world.scenario, e);
        }
        return simulation.world;
    }

    @Test
    void aSeedAlwaysGivesTheSameRun() {
        for (long seed = 0; seed < 20; seed++) {
            World once = run(seed);
            World again = run(seed);
            assertThat(again.now).isEqualTo(once.now);
            assertThat(again.events()).isEqualTo(once.events());
        }
    }

    @ParameterizedTest
    @EnumSource
    void aCheckerNoticesSabotage(Sabotage sabotage) {
        assertThat(LongStream.range(0, 300).anyMatch(seed -> brokenBy(sabotage, seed) == sabotage.breaks))
                .isTrue();
    }

    @Test
    void aMemberThatWakesWithAStaleAssignmentRepeatsOutputUnlessItAsksTheCoordinator() {
        long seed = LongStream.range(0, 1_000)
                .filter(each -> catchThrowable(new Simulation(each, Sabotage.COORDINATOR_IS_NOT_ASKED)::run)
                                instanceof Promise.Broken broken
                        && broken.getMessage().contains("its output appears twice"))
                .findFirst()
                .orElseThrow();

        Simulation guarded = new Simulation(seed, Sabotage.COORDINATOR_IS_NOT_ASKED);
        guarded.world.sabotage = null;
        guarded.run();

        assertThat(guarded.world.scenario.consumerProtocol).isTrue();
        assertThat(guarded.world.reached).contains(Coverage.STALE_ASSIGNMENT, Coverage.TRANSACTION);
    }

    private static Promise brokenBy(Sabotage sabotage, long seed) {
        try {
            new Simulation(seed, sabotage).run();
            return null;
        } catch (Promise.Broken broken) {
            return broken.promise;
        }
    }
}
