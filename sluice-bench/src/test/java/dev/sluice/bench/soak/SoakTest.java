package dev.sluice.bench.soak;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.soak.Fault.Kind;
import dev.sluice.bench.soak.Group.Protocol;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

class SoakTest {
    @Test
    void everyKindOfSubscriptionSurvivesOneShortRound(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path logs)
            throws Exception {
        var round = new Round(
                List.of(new Fault(Kind.KILL, 1, 2_000, 0)),
                List.of(
                        new Fault(Kind.KILL, 0, 0, 0),
                        new Fault(Kind.FREEZE, 1, 0, 0),
                        new Fault(Kind.RESTART, 2, 0, 0)));
        try (var soak = new Soak(Group.under(List.of(Protocol.values())), logs)) {
            var outcome = soak.run(List.of(round), 100, 1);
            assertThat(outcome.verdicts())
                    .as("the history is in " + logs)
                    .hasSize(6)
                    .allMatch(Checker.Verdict::passed);
            assertThat(outcome.commands()).isGreaterThanOrEqualTo(15);
        }
    }

    @Test
    void aSeedFixesThePlan() {
        assertThat(Round.plan(200, 1)).isEqualTo(Round.plan(200, 1)).isNotEqualTo(Round.plan(200, 2));
        assertThat(Round.plan(200, 1).stream().mapToInt(Round::faults).sum()).isGreaterThanOrEqualTo(200);
    }

    @Test
    void aShortPlanForServersHasEveryKindOfFault() {
        List<Round> rounds = Round.forServers(13, 1);

        assertThat(rounds).isEqualTo(Round.forServers(13, 1));
        assertThat(rounds).flatMap(Round::members).map(Fault::kind).containsOnly(Kind.values());
        assertThat(rounds).flatMap(Round::brokers).map(Fault::kind).containsOnly(Kind.KILL, Kind.FREEZE, Kind.RESTART);
    }
}
