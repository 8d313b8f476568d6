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
    void judgesTargetsByTheMedians() {
        for (double rate : new double[] {9_000, 1_000, 2_000}) {
            results.add("ours", Figures.of(RATE, rate).and(Figure.HEAP, 30));
        }
        results.add("peer", Figures.of(RATE, 1_000));
        assertThat(results.figureRows()).startsWith("| job | ours | 2,000 |  | live heap 30 MB |");
        assertThat(results.targetRows())
                .containsExactly(
                        "| job | ours: rate at least 2x peer | 2x | met |",
                        "| job | ours: rate under 2,000 | 2,000 | MISSED |");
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
}
