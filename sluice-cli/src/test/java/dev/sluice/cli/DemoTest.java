package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class DemoTest {
    @Test
    void theDemoPassesItsOwnChecks() {
        Run run = Run.sluice("demo --payments 2");
        assertThat(run.status()).as(run.err()).isZero();
        assertThat(run.err()).contains("account-13: attempt 4 failed", "attempt 5 went through");
        assertThat(run.out()).contains("Complete: yes  4,000 of 4,000", "In order: yes", "One at a time");
    }
}
