package dev.sluice.bench.push;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.CreateSchemaRequest;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.SchemaServiceGrpc;
import com.google.pubsub.v1.Topic;
import com.linecorp.armeria.client.grpc.GrpcClients;
import dev.sluice.bench.harness.Figures;
import dev.sluice.bench.harness.Pace;
import dev.sluice.bench.harness.Trial;
import dev.sluice.server.SluiceServer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;

/** Publishes the same Avro messages to a topic with their schema, or to one with none. */
final class SchemaPublishing {
    private static final int MESSAGES_A_REQUEST = 100;
    private static final int REQUESTS_AT_ONCE = 32;
    private static final int MOST_MESSAGES = 12_000_000;
    private static final String ORDER = """
            {"type": "record", "name": "Order", "fields": [
              {"name": "id", "type": "string"},
              {"name": "customer", "type": "string"},
              {"name": "placed", "type": {"type": "long", "logicalType": "timestamp-millis"}},
              {"name": "total", "type": "double"},
              {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
              {"name": "coupon", "type": ["null", "string"]},
              {"name": "items", "type": {"type": "array", "items": "string"}}]}""";

    private SchemaPublishing() {}

    static Trial trial(Encoding encoding, boolean withSchema) {
        return lab -> {
            String kafka = lab.kafka();
            Pace pace = lab.pace();
            return lab.measure(512, () -> {
                try (var server = SluiceServer.builder()
                        .kafka(kafka)
                        .port(0)
                        .partitions(8)
                        .start()) {
                    String url = "http://" + server.endpoint();
                    Topic.Builder topic =
                            Topic.newBuilder().setName("projects/local/topics/trial-" + UUID.randomUUID());
                    if (withSchema) {
                        topic.getSchemaSettingsBuilder()
                                .setSchema(createSchema(url))
                                .setEncoding(encoding);
                    }
                    var publisher = GrpcClients.newClient(url, PublisherGrpc.PublisherBlockingStub.class);
                    return measure(publisher, request(publisher.createTopic(topic.build()), encoding), pace);
                }
            });
        };
    }

    private static Figures measure(PublisherGrpc.PublisherBlockingStub publisher, PublishRequest request, Pace pace)
            throws Exception {
        LongAdder confirmed = new LongAdder();
        AtomicBoolean stopped = new AtomicBoolean();
        ExecutorService threads = Executors.newFixedThreadPool(REQUESTS_AT_ONCE);
        List<Future<?>> publishing = new ArrayList<>();
        for (int i = 0; i < REQUESTS_AT_ONCE; i++) {
            publishing.add(threads.submit(() -> {
                while (!stopped.get()) {
                    confirmed.add(publisher.publish(request).getMessageIdsCount());
                }
            }));
        }
        Figures figures = Rate.of(confirmed::sum, pace.count(MOST_MESSAGES), pace);
        stopped.set(true);
        for (Future<?> thread : publishing) {
            thread.get();
        }
        threads.shutdown();
        return figures;
    }

    private static String createSchema(String url) {
        CreateSchemaRequest.Builder request =
                CreateSchemaRequest.newBuilder().setParent("projects/local").setSchemaId("order");
        request.getSchemaBuilder()
                .setType(com.google.pubsub.v1.Schema.Type.AVRO)
                .setDefinition(ORDER);
        return GrpcClients.newClient(url, SchemaServiceGrpc.SchemaServiceBlockingStub.class)
                .createSchema(request.build())
                .getName();
    }

    private static PublishRequest request(Topic topic, Encoding encoding) throws IOException {
        Schema schema = new Schema.Parser().parse(ORDER);
        SplittableRandom random = new SplittableRandom(1);
        PublishRequest.Builder request = PublishRequest.newBuilder().setTopic(topic.getName());
        for (int i = 0; i < MESSAGES_A_REQUEST; i++) {
            GenericData.Record order = new GenericRecordBuilder(schema)
                    .set("id", new UUID(random.nextLong(), random.nextLong()).toString())
                    .set("customer", "customer-" + random.nextInt(100_000))
                    .set("placed", 1_790_000_000_000L + i)
                    .set("total", random.nextInt(100_000) / 100.0)
                    .set(
                            "state",
                            new GenericData.EnumSymbol(schema.getField("state").schema(), "PAID"))
                    .set("coupon", i % 2 == 0 ? null : "SPRING")
                    .set(
                            "items",
                            random.ints(3, 0, 10_000)
                                    .mapToObj(item -> "sku-" + item)
                                    .toList())
                    .build();
            ByteString.Output data = ByteString.newOutput();
            Encoder encoder = encoding == Encoding.BINARY
                    ? EncoderFactory.get().binaryEncoder(data, null)
                    : EncoderFactory.get().jsonEncoder(schema, data);
            new GenericDatumWriter<>(schema).write(order, encoder);
            encoder.flush();
            request.addMessagesBuilder().setData(data.toByteString());
        }
        return request.build();
    }
}
