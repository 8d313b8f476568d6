package dev.sluice.server.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BrowserGuardTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            plain,         localhost:8085,   http://localhost:8085,    true
            plain,         own.example:8085, ,                         true
            plain,         192.0.2.1:8085,   ,                         false
            plain,         sluice:8085,      ,                         false
            plain http2,   rebound.example,  ,                         false
            exposed,       192.0.2.1:8085,   http://192.0.2.1:8085,    true
            exposed,       sluice:8085,      ,                         true
            exposed,       rebound.example,  http://rebound.example,   false
            exposed,       example.:8085,    ,                         false
            exposed http2, sluice.svc:8085,  ,                         true
            exposed,       OWN.example,      https://own.example,      true
            tokens,        any.example,      https://any.example,      true
            tokens,        any.example,      https://shop.example,     false
            tls,           any.example:8085, https://any.example:8085, true
            tls,           any.example:8085, https://any.example,      false
            tls,           any.example,      http://any.example,       false
            tls tokens,    any.example,      null,                     false
            """)
    void admits(String server, String host, String origin, boolean admitted) {
        BrowserGuard guard = new BrowserGuard(
                server.contains("tls"), server.contains("tokens"), server.contains("exposed"), List.of("own.example"));
        assertThat(catchThrowable(() -> guard.check(host, origin, server.contains("http2"))) == null)
                .isEqualTo(admitted);
    }
}
