package dev.sluice.cli.demo;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class DemoAuditTest {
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
