package dev.sluice.bench.harness;

import static dev.sluice.bench.harness.Figure.RATE;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ResultsTest {
    private static final Trial UNUSED = lab -> {
        throw new AssertionError();
    };

    private final Results results = new Results(new Workload("job", "")
            .contender("ours", UNUSED)
            .contender("peer", UNUSED)
            .target(Target.atLeast("ours", RATE, 2).times("peer"))
            .target(Target.under("ours", RATE, 2_000)));

    @Test
    void judgesAFigureByItsMedianAndARatioByTheMedianOfTheRounds() {
        round(9_000, 3_000);
        round(1_000, 800);
        round(2_000, 1_250);
        round(1_500, 900);
        round(3_000, 500);
        // The ratio of the two medians would be 2.22, and would meet the target.
        assertThat(results.figureRows()).startsWith("| job | ours | 2,000 |  | live heap 30 MB |");
        assertThat(results.targetRows())
                .containsExactly(
                        "| job | ours: rate at least 2x peer | 1.67x (1.25x to 6x) | MISSED |",
                        "| job | ours: rate under 2,000 | 2,000 (1,000 to 9,000) | MISSED |");
    }

    @Test
    void takesNoRatioFromAnIncompleteRound() {
        round(1_000, 500);
        results.add("ours", Figures.of(RATE, 1));
        assertThat(results.targetRows()).startsWith("| job | ours: rate at least 2x peer | 2x | met |");
    }

    @Test
    void givesNoRatioIfThePeerDidNothingInOneRound() {
        round(1_000, 500);
        round(1_000, 0);
        round(1_000, 500);
        assertThat(results.targetRows()).startsWith("| job | ours: rate at least 2x peer |  | no ratio to zero |");
    }

    @Test
    void leavesOutATargetWhosePeerDidNotRun() {
        results.add("ours", Figures.of(RATE, 1));
        assertThat(results.targetRows()).containsExactly("| job | ours: rate under 2,000 | 1 | met |");
    }

    @Test
    void oneFailedRunMeetsNoTarget() {
        results.add("ours", Figures.of(RATE, 1));
        results.fail("ours", "out of memory");
        assertThat(results.anyFailed()).isTrue();
        assertThat(results.figureRows()).containsExactly("| job | ours |  |  | FAILED: out of memory |");
        assertThat(results.targetRows()).hasSize(2).allMatch(row -> row.endsWith("| FAILED |"));
    }

    private void round(double ours, double peer) {
        results.add("ours", Figures.of(RATE, ours).and(Figure.HEAP, 30));
        results.add("peer", Figures.of(RATE, peer));
    }
}
