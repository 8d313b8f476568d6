package dev.sluice.server;

import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.CreateSchemaRequest;
import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.Schema;
import com.google.pubsub.v1.SchemaSettings;
import com.google.pubsub.v1.Topic;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.SubscriptionRequest;
import dev.sluice.server.proto.SubscriptionStatus;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/** A server that exports to real PostgreSQL (dataset {@code pg}), to SQLite (any other dataset) and to files. */
final class ExportServer {
    final Path folder;
    final Postgres postgres = Postgres.start();
    final EmbeddedKafka kafka = EmbeddedKafka.start();
    final Pubsub pubsub;
    final SluiceServer server;

    ExportServer(Path folder) throws IOException {
        this.folder = folder;
        server = SharedServer.on(kafka)
                .dataset("limited", postgres.url() + "&options=-c%20role=limited")
                .dataset("pg", postgres.url())
                .embeddedDatasets(folder)
                .exportRoot(folder)
                .start();
        pubsub = new Pubsub(server.endpoint());
    }

    static BigQueryConfig.Builder to(String dataset, String table) {
        return BigQueryConfig.newBuilder().setTable("local." + dataset + "." + table);
    }

    /** Makes a topic with a schema of the same id. */
    String topic(Schema.Type type, String definition, Encoding encoding) {
        String topic = Pubsub.newName("topics");
        String schema = pubsub.schemas
                .createSchema(CreateSchemaRequest.newBuilder()
                        .setParent("projects/local")
                        .setSchemaId(Pubsub.idOf(topic))
                        .setSchema(Schema.newBuilder().setType(type).setDefinition(definition))
                        .build())
                .getName();
        return pubsub.publisher
                .createTopic(Topic.newBuilder()
                        .setName(topic)
                        .setSchemaSettings(
                                SchemaSettings.newBuilder().setSchema(schema).setEncoding(encoding))
                        .build())
                .getName();
    }

    /** Waits until this many messages are acked or dead-lettered, and says how many are the latter. */
    int awaitSettled(String subscription, int count) {

        Awaiting.patiently()
                .atMost(Duration.ofSeconds(150))
                .pollInterval(Duration.ofMillis(100))
                .until(() -> status(subscription), now -> now.getAcked() + now.getDeadLettered() == count);
        return (int) status(subscription).getDeadLettered();
    }

    SubscriptionStatus status(String subscription) {
        return OperationsGrpc.newBlockingStub(pubsub.channel)
                .getStatus(SubscriptionRequest.newBuilder()
                        .setSubscription(subscription)
                        .build());
    }

    /** The first column of what the statement gives. */
    List<String> sql(String dataset, String sql) throws SQLException {
        return dataset.equals("pg")
                ? postgres.sql(sql)
                : Sql.run("jdbc:sqlite:" + folder.resolve(dataset + ".db"), "PRAGMA busy_timeout = 30000", sql);
    }

    void stop() throws Exception {
        pubsub.close();
        server.close();
        kafka.close();
        postgres.stop();
    }
}
