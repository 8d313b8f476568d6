package dev.sluice.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** The embedded broker, in a class loader of its own, since it needs a newer kafka-clients than these tests have. */
final class Broker implements ExtensionContext.Store.CloseableResource {
    private static final Path BUILT = Path.of("../sluice-embedded/target");

    final String servers;
    private final ClassLoader loader;
    private final AutoCloseable kafka;

    /** Gives tests a parameter. One broker serves them all. */
    static final class Shared implements ParameterResolver {
        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return parameter.getParameter().getType() == Broker.class;
        }

        @Override
        public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
            return context.getRoot().getStore(ExtensionContext.Namespace.GLOBAL).getOrComputeIfAbsent(Broker.class);
        }
    }

    Broker() throws Exception {
        List<URL> path =
                new ArrayList<>(List.of(BUILT.resolve("classes").toUri().toURL()));
        for (String jar : Files.readString(BUILT.resolve("broker-class-path")).split(File.pathSeparator, -1)) {
            path.add(Path.of(jar).toUri().toURL());
        }
        loader = new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
        Class<?> type = loader.loadClass("dev.sluice.embedded.EmbeddedKafka");
        kafka = (AutoCloseable) inside(() -> type.getMethod("start").invoke(null));
        servers = (String) type.getMethod("bootstrapServers").invoke(kafka);
    }

    /** Kafka finds classes through the thread's loader. */
    private Object inside(Callable<Object> call) throws Exception {
        ClassLoader own = Thread.currentThread().getContextClassLoader();
        Thread.currentThread().setContextClassLoader(loader);
        try {
            return call.call();
        } finally {
            Thread.currentThread().setContextClassLoader(own);
        }
    }

    /** A new topic of two partitions with the values 0, 1, 2 and so on, each under the key that the function gives. */
    String topic(int count, IntFunction<String> key) throws Exception {
        String topic = "t-" + UUID.randomUUID();
        inside(() -> kafka.getClass()
                .getMethod("createTopic", String.class, int.class)
                .invoke(kafka, topic, 2));
        Map<String, Object> settings = Map.of("bootstrap.servers", servers);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            var sent = IntStream.range(0, count)
                    .mapToObj(i -> producer.send(new ProducerRecord<>(topic, key.apply(i), String.valueOf(i))))
                    .toList();
            assertThat(sent).allSatisfy(each -> assertThat(each).succeedsWithin(Duration.ofSeconds(30)));
        }
        return topic;
    }

    @Override
    public void close() throws Exception {
        kafka.close();
    }
}
