package dev.sluice.internal.dispatch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class WorkerPolicyTest {
    private static final long MS = 1_000_000;

    private final WorkerPolicy policy = new WorkerPolicy();

    private void finish(int calls, long nanos) {
        for (int i = 0; i < calls; i++) {
            policy.finished(nanos);
        }
    }

    @Test
    void slowCallsDoubleTheWorkersUpToTheConcurrency() {
        finish(1_000, 10 * MS);
        List<Integer> busy = new ArrayList<>(List.of(0));
        for (int now = 0, more; (more = policy.mayWake(MS, 200, now, 0, true)) > 0; ) {
            busy.add(now += more);
        }

        assertThat(busy).containsExactly(0, 1, 2, 4, 8, 16, 32, 64, 128, 192, 200);
    }

    @Test
    void quickCallsNeedOneWorker() {
        finish(5_000, 100);

        assertThat(policy.mayWake(MS, 200, 1, 0, true)).isZero();
        assertThat(policy.mayWake(MS, 200, 1, 0, false)).isOne();
        assertThat(policy.mayWake(MS, 200, 1, 1, false)).isZero();
    }

    @Test
    void callsCountAsBlockingOnlyWhileStalledWorkersDoNotComeBack() {
        finish(5_000, 100);

        policy.stalled(10 * MS, 1);
        policy.stalled(20 * MS, 1);
        assertThat(policy.areCallsQuick(20 * MS)).isTrue();

        policy.stalled(30 * MS, 2);
        assertThat(policy.areCallsQuick(30 * MS)).isFalse();
        assertThat(policy.areCallsQuick(100 * MS)).isTrue();
    }

    @Test
    void jobsAreLeasedAheadOnlyWhileManyFinish() {
        finish(3, MS);
        assertThat(policy.prefetch(2 * MS, 3)).isZero();

        finish(10_000, 100);
        assertThat(policy.prefetch(4 * MS, 1)).isEqualTo(256);
        assertThat(policy.prefetch(4 * MS, 10_000)).isEqualTo(WorkerPolicy.MAX_PREFETCH);
        assertThat(policy.prefetch(6 * MS, 1)).isZero();
    }

    @Test
    void onlyTheLongestBacklogsAmongManyWorkersGetDedicatedWorkers() {
        assertThat(policy.isLongBacklog(10_000, 8)).isFalse();
        assertThat(policy.isLongBacklog(10_000, 1_000)).isTrue();
        assertThat(policy.isLongBacklog(6_000, 1_000)).isTrue();
        assertThat(policy.isLongBacklog(1_000, 1_000)).isFalse();
    }
}
