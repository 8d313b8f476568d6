package dev.sluice.bench.harness;

import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Jvm;
import dev.sluice.bench.process.Scratch;
import dev.sluice.bench.process.Task;
import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.GroupType;
import org.jspecify.annotations.Nullable;

/** What a trial works with: a broker in a JVM of its own, scratch space, and JVMs for contenders. */
public final class Lab implements AutoCloseable {
    /** Topics whose names begin so outlive the trial that made them. */
    public static final String KEPT = "kept-";

    public static final Duration PATIENCE = Duration.ofMinutes(5);

    private static final Duration EXIT_TIMEOUT = Duration.ofSeconds(30);

    private final Jvm contenders;
    private final List<String> contenderOptions;
    private final Pace pace;
    private final Path scratch;
    private final Path data;
    private final Child broker;
    private final String kafka;
    private final Admin admin;
    private final Map<String, Standing> standing = new HashMap<>();

    /** A JVM that may serve several trials, and the first thing that it sent. */
    public record Standing(Child jvm, String greeting) {}

    /** @param keep a data folder that outlives this run, or null for a temporary one */
    public Lab(Jvm brokers, Jvm contenders, List<String> contenderOptions, Pace pace, @Nullable Path keep)
            throws Exception {
        this.contenders = contenders;
        this.contenderOptions = contenderOptions;
        this.pace = pace;
        scratch = Scratch.folder("sluice-bench-");
        data = keep == null ? scratch.resolve("data") : keep;
        broker = startBroker(brokers, data.toString());
        kafka = broker.receive(String.class, PATIENCE);
        admin = Admin.create(Map.of("bootstrap.servers", kafka, "retry.backoff.ms", "10"));
        tidy();
    }

    /** Code that measures, in a JVM of its own. Write it as a lambda that captures only serializable values. */
    @FunctionalInterface
    public interface Measurement extends Serializable {
        Figures take() throws Exception;
    }

    /** Takes a measurement in a fresh contender's JVM. */
    public Figures measure(int heapMegabytes, Measurement measurement) throws Exception {
        try (Child child = jvm(heapMegabytes).start(parent -> parent.send(measurement.take()))) {
            Figures figures = child.receive(Figures.class, PATIENCE);
            child.awaitExit(PATIENCE);
            return figures;
        }
    }

    /** A contender's JVM, for trials that need several or kill one. Only these get the options of {@code --jvm}. */
    public Jvm jvm(int heapMegabytes) {
        return supportJvm(heapMegabytes).with(contenderOptions);
    }

    /** A JVM for what a contender works with, such as a server's client or a push endpoint. */
    public Jvm supportJvm(int heapMegabytes) {
        return contenders.heap(heapMegabytes);
    }

    /** The JVM of this name. If none runs, the task starts in a new one, and must send a greeting. The lab ends it. */
    public Standing standing(String name, Jvm jvm, Task task) throws Exception {
        Standing found = standing.get(name);
        if (found == null) {
            Child child = jvm.start(task);
            found = new Standing(child, child.receive(String.class, PATIENCE));
            standing.put(name, found);
        }
        return found;
    }

    public boolean isStanding(String name) {
        return standing.containsKey(name);
    }

    /** The broker's address. It never syncs to disk. */
    public String kafka() {
        return kafka;
    }

    public Admin admin() {
        return admin;
    }

    public Pace pace() {
        return pace;
    }

    /** The folder that lives as long as the kept topics do. */
    public Path data() {
        return data;
    }

    /** A new folder that is deleted at the end. */
    public Path newFolder() throws IOException {
        return Files.createTempDirectory(scratch, "trial-");
    }

    /** Makes a topic that is deleted after the trial, and returns its name. */
    public String newTopic(int partitions) throws Exception {
        String name = "trial-" + UUID.randomUUID();
        admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1)))
                .all()
                .get();
        return name;
    }

    /** How long the JIT compilers have worked in this JVM, the broker's and these others. */
    public long compileMillis(Child... others) throws Exception {
        long total = Usage.compileMillis();
        for (Child child : Stream.concat(Stream.of(broker), Stream.of(others)).toList()) {
            child.tell(parent -> parent.send(Usage.compileMillis()));
            total += child.receive(Long.class, PATIENCE);
        }
        return total;
    }

    /** The bytes of this topic that the broker has sent to consumers, for each byte that it was given. */
    public double timesRead(String topic) throws Exception {
        broker.tell(parent -> parent.send(bytes("BytesOutPerSec", topic) / bytes("BytesInPerSec", topic)));
        return broker.receive(Double.class, PATIENCE);
    }

    private static double bytes(String meter, String topic) throws JMException {
        var name = new ObjectName("kafka.server:type=BrokerTopicMetrics,name=" + meter + ",topic=" + topic);
        return ((Number) ManagementFactory.getPlatformMBeanServer().getAttribute(name, "Count")).doubleValue();
    }

    /** Ends the standing JVMs, and deletes what trials leave in the broker. */
    void tidy() throws Exception {
        for (Standing each : standing.values()) {
            try (Child jvm = each.jvm()) {
                // A profiler writes its file when the JVM exits, which a killed one never does.
                if (!contenderOptions.isEmpty()) {
                    jvm.exit(EXIT_TIMEOUT);
                }
            }
        }
        standing.clear();
        List<String> topics = admin.listTopics().names().get().stream()
                .filter(name -> !name.startsWith(KEPT))
                .toList();
        admin.deleteTopics(topics).all().get();
        List<String> groups = admin.listGroups().valid().get().stream()
                .filter(group -> group.groupState().orElse(null) == GroupState.EMPTY)
                // Kafka cannot delete a share group once a topic that it read is gone, and an empty one is harmless.
                .filter(group -> group.type().orElse(null) != GroupType.SHARE)
                .map(GroupListing::groupId)
                .toList();
        admin.deleteConsumerGroups(groups).all().get();
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
        try (broker) {
            if (!data.startsWith(scratch)) {
                // After a clean stop the next start need not recover the logs.
                broker.askToStop();
                broker.awaitExit(PATIENCE);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static Child startBroker(Jvm jvm, String folder) throws IOException {
        return jvm.heap(1024)
                .with(List.of("-XX:+UseParallelGC", "--sun-misc-unsafe-memory-access=allow"))
                .start(parent -> {
                    try (var kafka = EmbeddedKafka.builder()
                            .dataFolder(Path.of(folder))
                            .setting("log.flush.interval.messages", String.valueOf(Long.MAX_VALUE))
                            .setting("log.segment.delete.delay.ms", "0")
                            .setting("log.initial.task.delay.ms", "0")
                            .setting("broker.session.timeout.ms", "9000")
                            .start()) {
                        parent.send(kafka.bootstrapServers());
                        parent.awaitStop();
                    }
                });
    }
}
