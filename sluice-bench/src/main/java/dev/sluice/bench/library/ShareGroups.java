package dev.sluice.bench.library;

import dev.sluice.bench.library.Driver.Source;
import dev.sluice.bench.process.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadFactory;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Kafka's share groups with explicit acks. They keep no order. */
final class ShareGroups {
    private static final int CONSUMERS = 8;

    /** One consumer that handles on its own thread, for quick handlers. */
    static final Contender INLINE = Contender.peer((source, work) -> {
                configure(source);
                return Threads.run(running -> consume(source, Map.of(), running, records -> {
                    for (var record : records) {
                        work.handle(record.value());
                    }
                }));
            })
            .unordered();

    private ShareGroups() {}

    /** Several consumers, each of which runs a poll's messages on virtual threads and acks when all are done. */
    static Contender concurrent(int concurrency) {
        return Contender.peer((source, work) -> {
                    configure(source);
                    ThreadFactory threads = Threads.virtual();
                    Map<String, ?> limit =
                            Map.of("share.acquire.mode", "record_limit", "max.poll.records", concurrency / CONSUMERS);
                    return Threads.run(
                            CONSUMERS,
                            Thread::new,
                            running -> consume(source, limit, running, records -> {
                                List<FutureTask<Boolean>> calls = new ArrayList<>();
                                for (var record : records) {
                                    var call = new FutureTask<>(() -> {
                                        work.handle(record.value());
                                        return true;
                                    });
                                    calls.add(call);
                                    threads.newThread(call).start();
                                }
                                for (var call : calls) {
                                    call.get();
                                }
                            }));
                })
                .unordered();
    }

    private interface PollHandler {
        void handle(ConsumerRecords<byte[], byte[]> records) throws Exception;
    }

    private static void consume(Source source, Map<String, ?> more, BooleanSupplier running, PollHandler handler)
            throws Exception {
        Map<String, Object> settings = Clients.fetching(source.kafka());
        settings.put("group.id", source.group());
        settings.put("share.acknowledgement.mode", "explicit");
        settings.putAll(more);
        try (var consumer =
                new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(source.topic()));
            while (running.getAsBoolean()) {
                var records = consumer.poll(Duration.ofMillis(200));
                handler.handle(records);
                records.forEach(consumer::acknowledge);
            }
        }
    }

    private static void configure(Source source) throws Exception {
        var changes =
                List.of(set("share.auto.offset.reset", "earliest"), set("share.partition.max.record.locks", "4000"));
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", source.kafka()))) {
            admin.incrementalAlterConfigs(
                            Map.of(new ConfigResource(ConfigResource.Type.GROUP, source.group()), changes))
                    .all()
                    .get();
        }
    }

    private static AlterConfigOp set(String name, String value) {
        return new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
    }
}
