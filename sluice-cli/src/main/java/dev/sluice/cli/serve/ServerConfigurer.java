package dev.sluice.cli.serve;

import dev.sluice.cli.kafka.KafkaOptions;
import dev.sluice.cli.settings.InvalidSettingException;
import dev.sluice.cli.settings.LayeredSettings;
import dev.sluice.cli.settings.YamlFile;
import dev.sluice.cli.settings.YamlSection;
import dev.sluice.server.SluiceServer;
import dev.sluice.spi.SettingException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ParseResult;

/** Reads and checks all settings, and hands them to the server's builder. It starts nothing and connects to nothing. */
final class ServerConfigurer {
    final ServeOptions options = new ServeOptions();
    final SluiceServer.Builder server = SluiceServer.builder();

    /** Empty if the server runs a broker of its own. */
    final Optional<String> cluster;

    private final LayeredSettings layers = new LayeredSettings(options);
    private final FileOnlySettings fileOnly;

    ServerConfigurer(@Nullable Path file, Map<String, String> environment, ParseResult flags) {
        Map<String, YamlSection> sections = Optional.ofNullable(file)
                .flatMap(path -> new YamlFile(path, environment).read())
                .map(top -> layers.addSection(top, FileOnlySettings.KEYS))
                .orElse(Map.of());
        layers.addEnvironment(environment);
        layers.addFlags(flags);
        layers.fill();
        try {
            applyOptions();
            fileOnly = new FileOnlySettings(server, options.project, sections);
            // The host is set last, so that the earlier checks cannot fail because of it.
            server.host(options.host).check();
        } catch (SettingException e) {
            throw layers.refuse(e.setting, String.valueOf(e.getMessage()));
        } catch (IllegalArgumentException e) {
            throw layers.refuse(String.valueOf(e.getMessage()));
        }
        cluster = options.ownBroker() ? Optional.empty() : Optional.of(applyCluster());
    }

    boolean hasTokens() {
        return fileOnly.hasTokens;
    }

    List<String> describe() {
        return Stream.concat(layers.describe().stream(), fileOnly.describe().stream())
                .toList();
    }

    private void applyOptions() {
        server.port(options.port).project(options.project).insecure(options.insecure);
        ifGiven(options.advertise, server::advertise);
        ifGiven(options.partitions, server::partitions);
        ifGiven(options.messageMemory, this::applyMemory);
        ifGiven(options.drainTimeout, server::drainTimeout);
        ifGiven(options.pushConcurrency, server::pushConcurrency);
        ifGiven(options.pushIssuer, server::pushIssuer);
        ifGiven(options.exportRoot, server::exportRoot);
        layers.mapping("--dataset").forEach((name, url) -> url.use(() -> server.dataset(name, url.text())));
        applyTls(options.tlsCert, options.tlsKey);
        if (options.kafkaPort < 0 || options.kafkaPort > 65_535) {
            throw refuse("--kafka-port", "must be from 0 to 65535, but is " + options.kafkaPort);
        }
    }

    private void applyMemory(long bytes) {
        long heap = Runtime.getRuntime().maxMemory();
        if (bytes > heap / 2) {
            throw refuse(
                    "--message-memory",
                    "must be at most half of the heap, which is " + (heap >> 20)
                            + "MiB. Set the heap with JAVA_OPTS=-Xmx2g");
        }
        server.messageMemory(bytes);
    }

    private void applyTls(@Nullable Path certificate, @Nullable Path key) {
        if (certificate != null && key != null) {
            layers.value("--tls-key").orElseThrow().use(() -> server.tls(certificate, key));
        } else if (certificate != null || key != null) {
            throw key == null ? refuse("--tls-cert", "needs --tls-key") : refuse("--tls-key", "needs --tls-cert");
        }
    }

    /** Returns the bootstrap servers. */
    private String applyCluster() {
        for (String option : List.of("--data", "--kafka-port")) {
            if (layers.value(option).isPresent()) {
                throw refuse(option, "is for the server's own broker, which does not run with --kafka");
            }
        }
        layers.mapping("--kafka-setting")
                .forEach((name, value) -> value.use(() -> KafkaOptions.check(name, value.text())));
        try {
            var settings = KafkaOptions.settings(options.clusterConfig, options.clusterSettings, options.cluster);
            server.kafka(settings);
            return String.valueOf(settings.get(KafkaOptions.SERVERS));
        } catch (IllegalArgumentException e) {
            throw layers.refuse("the Kafka settings: " + e.getMessage());
        }
    }

    private InvalidSettingException refuse(String option, String problem) {
        return layers.refuse(option, option + " " + problem);
    }

    private static <T> void ifGiven(@Nullable T value, Consumer<T> setter) {
        if (value != null) {
            setter.accept(value);
        }
    }
}
