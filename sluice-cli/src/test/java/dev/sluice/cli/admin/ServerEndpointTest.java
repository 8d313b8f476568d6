package dev.sluice.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Nothing here connects. */
class ServerEndpointTest {
    @ParameterizedTest
    @CsvSource({
        "localhost:8085, http://localhost:8085",
        "[::1]:8085, http://[::1]:8085",
        "127.0.0.1.example.com:8085, https://127.0.0.1.example.com:8085",
        "http://example.com:8085/, http://example.com:8085"
    })
    void aTokenLeavesTheMachineInTheClearOnlyIfAsked(String given, String used) {
        assertThat(new ServerEndpoint(given, Optional.of("token"), Optional.empty()))
                .hasToString(used);
    }
}
