package dev.sluice.embedded;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoginTest {
    @TempDir
    Path folder;

    private static Properties read(Path file) throws IOException {
        Properties settings = new Properties();
        settings.load(new StringReader(Files.readString(file)));
        return settings;
    }

    private static String clusterId(Map<?, ?> settings) throws Exception {
        Properties properties = new Properties();
        properties.putAll(settings);
        try (Admin admin = Admin.create(properties)) {
            return admin.describeCluster().clusterId().get();
        }
    }

    private static String controller(Admin admin) throws Exception {
        var broker = new ConfigResource(ConfigResource.Type.BROKER, "1");
        return admin.describeConfigs(List.of(broker))
                .all()
                .get()
                .get(broker)
                .get("controller.quorum.voters")
                .value()
                .substring("1@".length());
    }

    @Test
    void aFolderThatWasOpenKeepsItsTopicsAndBothListenersNeedTheSecret() throws Exception {
        try (var open = EmbeddedKafka.builder().dataFolder(folder).start()) {
            open.createTopic("kept", 1);
            assertThat(open.clientFile()).isEmpty();
        }
        try (var kafka = EmbeddedKafka.builder()
                        .dataFolder(folder)
                        .requireLogin()
                        .start();
                Admin owner = Admin.create(read(kafka.clientFile().orElseThrow()))) {
            kafka.createTopic("new", 1);
            assertThat(owner.listTopics().names().get()).contains("kept", "new");
            for (String name : List.of("kafka", "sluice.secret", "sluice-client.properties")) {
                assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder.resolve(name))))
                        .endsWith("------");
            }
            Map.of("bootstrap.servers", kafka.bootstrapServers(), "bootstrap.controllers", controller(owner))
                    .forEach((role, address) -> assertGuarded(role, address, kafka));
        }
    }

    private void assertGuarded(String role, String address, EmbeddedKafka kafka) {
        assertThatThrownBy(() ->
                        clusterId(Map.of(role, address, "request.timeout.ms", 1_500, "default.api.timeout.ms", 1_500)))
                .hasCauseInstanceOf(TimeoutException.class);
        try {
            for (Map<?, ?> given : List.<Map<?, ?>>of(
                    kafka.clientSettings(), read(kafka.clientFile().orElseThrow()))) {
                Properties login = new Properties();
                login.putAll(given);
                login.remove("bootstrap.servers");
                login.put(role, address);
                assertThat(clusterId(login)).isNotEmpty();
                login.put(
                        "sasl.jaas.config",
                        login.getProperty("sasl.jaas.config").replaceFirst("[0-9a-f]{64}", "guess"));
                assertThatThrownBy(() -> clusterId(login)).hasCauseInstanceOf(SaslAuthenticationException.class);
            }
        } catch (Exception e) {
            throw new AssertionError(role, e);
        }
    }

    @Test
    void theSecretLastsUntilOthersCouldHaveReadIt() throws Exception {
        String first = login();
        assertThat(login()).isEqualTo(first);
        Files.setPosixFilePermissions(folder.resolve("sluice.secret"), PosixFilePermissions.fromString("rw-r--r--"));
        assertThat(login()).isNotEqualTo(first);
        try (Stream<Path> files = Files.list(folder)) {
            assertThat(files).noneMatch(file -> file.toString().endsWith(".tmp"));
        }
    }

    private String login() throws IOException {
        try (DataFolder data = DataFolder.durable(folder)) {
            return new Login(data).inProcess("").get("sasl.jaas.config");
        }
    }
}
