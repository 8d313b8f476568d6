package dev.sluice.cli.consume;

import static org.assertj.core.api.Assertions.assertThatCode;

import dev.sluice.testing.TestMessage;
import dev.sluice.testing.TestSubscription;
import org.junit.jupiter.api.Test;

class RunningCommandsTest {
    @Test
    void aProcessThatStartsDuringTheCloseStillReachesTheCodeThatKillsIt() {
        RunningCommands commands = new RunningCommands();
        var delivery = new TestSubscription().delivery(TestMessage.of("key", "value"));
        commands.close();
        assertThatCode(() -> commands.whenOverdue(delivery, () -> {}).cancel(false))
                .doesNotThrowAnyException();
    }
}
