package dev.sluice.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.http.MediaType;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClient;

/** The Actuator endpoint over HTTP, on the oldest Boot. */
@ExtendWith(Broker.Shared.class)
class OldestEndpointTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "--management.endpoints.access.default=unrestricted",
                "--management.endpoint.sluice.enabled=true"
            })
    void anEndpointThatIsOnlyExposedCannotWrite(String setting, Broker broker) throws Exception {
        try (var application = start(broker, setting)) {
            RestClient endpoint = endpoint(application);
            assertThatThrownBy(() -> post(endpoint, "/pause", "{}"))
                    .isInstanceOf(HttpClientErrorException.MethodNotAllowed.class);
            assertThat(get(endpoint, "")).contains("\"paused\":false");
        }
    }

    @Test
    void anEndpointWithUnrestrictedAccessSeeks(Broker broker) throws Exception {
        try (var application = start(broker, "--management.endpoint.sluice.access=unrestricted")) {
            RestClient endpoint = endpoint(application);
            await().atMost(Duration.ofSeconds(40))
                    .until(() -> get(endpoint, "/seek-preview?to=1h").contains("\"replayed\":2"));
            assertThat(post(endpoint, "/seek", "{\"to\":\"beginning\"}")).contains("\"replayed\":2");
            var seen = application.getBean(OldestBootTest.Application.class).seen;
            await().untilAsserted(() -> assertThat(seen).containsExactly("0", "1", "0", "1"));
        }
    }

    private static ConfigurableApplicationContext start(Broker broker, String setting) throws Exception {
        return SpringApplication.run(
                OldestBootTest.Application.class,
                "--topic=" + broker.topic(2, i -> "key"),
                "--spring.kafka.bootstrap-servers=" + broker.servers,
                "--spring.main.web-application-type=servlet",
                "--management.endpoints.web.exposure.include=*",
                "--server.address=127.0.0.1",
                "--server.port=0",
                setting);
    }

    private static RestClient endpoint(ConfigurableApplicationContext application) {
        return RestClient.create(application
                .getEnvironment()
                .resolveRequiredPlaceholders("http://127.0.0.1:${local.server.port}/actuator/sluice/${topic}"));
    }

    private static String get(RestClient endpoint, String path) {
        return endpoint.get().uri(path).retrieve().body(String.class);
    }

    private static String post(RestClient endpoint, String path, String body) {
        return endpoint.post()
                .uri(path)
                .contentType(MediaType.APPLICATION_JSON)
                .body(body)
                .retrieve()
                .body(String.class);
    }
}
