package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The installed {@code bin/sluice}, with a jar that only points at the classes under test. */
class StartScriptTest {
    private static final String CLASSES = System.getProperty("java.class.path");

    @Test
    @ExtendWith(KafkaExtension.class)
    void aPlugInIsLoadedFromTheClassPathVariable(EmbeddedKafka kafka, @TempDir Path home) throws Exception {
        Path plugIns = Files.createDirectory(home.resolve("plug ins"));
        Path source = Files.writeString(plugIns.resolve("Mine.java"), """
                public class Mine extends org.apache.kafka.clients.producer.RoundRobinPartitioner {
                    static { System.out.println("loaded"); }
                }
                """);
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(null, null, null, "-proc:none", "-cp", CLASSES, source.toString()))
                .isZero();
        Path settings = Files.writeString(home.resolve("client.properties"), "partitioner.class=Mine");

        var builder =
                new ProcessBuilder("sh", install(home).toString(), "publish", "plug-in").redirectErrorStream(true);
        builder.command().addAll(Run.words("--kafka " + kafka.bootstrapServers() + " --kafka-config " + settings));
        builder.environment().put("CLASSPATH", plugIns.toString());
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().put("JAVA_OPTS", "-XX:TieredStopAtLevel=1");
        Process publish = builder.start();
        publish.getOutputStream().close();
        assertThat(new String(publish.getInputStream().readAllBytes(), UTF_8)).contains("loaded", "Published 0");
    }

    private static Path install(Path home) throws Exception {
        Manifest manifest = new Manifest();
        Attributes attributes = manifest.getMainAttributes();
        attributes.put(Attributes.Name.MANIFEST_VERSION, "1.0");
        attributes.put(Attributes.Name.MAIN_CLASS, SluiceCommand.class.getName());
        attributes.put(
                Attributes.Name.CLASS_PATH,
                Stream.of(CLASSES.split(File.pathSeparator))
                        .map(entry -> Path.of(entry).toUri().toString())
                        .collect(Collectors.joining(" ")));
        Path jar = Files.createDirectory(home.resolve("lib")).resolve("sluice-cli.jar");
        new JarOutputStream(Files.newOutputStream(jar), manifest).close();
        return Files.copy(
                Path.of("src/main/dist/bin/sluice"),
                Files.createDirectory(home.resolve("bin")).resolve("sluice"));
    }
}
