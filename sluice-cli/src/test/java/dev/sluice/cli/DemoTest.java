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

    @Test
    void theChecksCatchEachKindOfFault() {
        DemoAudit audit = new DemoAudit(3);
        audit.begin("a", 0);
        audit.begin("a", 1);
        audit.end("a", 1, true);
        audit.end("a", 0, false);
        audit.begin("b", 0);
        audit.end("b", 0, true);
        audit.begin("b", 0);
        audit.end("b", 0, true);
        assertThat(audit.faults()).isEqualTo(new DemoAudit.Faults(1, 1, 1, 1));
    }
}
