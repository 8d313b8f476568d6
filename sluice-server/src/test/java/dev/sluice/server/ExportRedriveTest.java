package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static dev.sluice.server.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.DeadLetterPolicy;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.DeadLetterRequest;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.RedriveRequest;
import dev.sluice.server.proto.SubscriptionRequest;
import io.grpc.Status.Code;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(180)
class ExportRedriveTest {
    @Test
    void aRedriveIsRefusedWhileTheLedgerWouldOverruleIt(@TempDir Path folder) throws Exception {
        try (var kafka = EmbeddedKafka.start();
                var server = SharedServer.on(kafka).embeddedDatasets(folder).start();
                var pubsub = new Pubsub(server.endpoint());
                var database = DriverManager.getConnection("jdbc:sqlite:" + folder.resolve("shop.db"));
                var sql = database.createStatement()) {
            sql.execute("CREATE TABLE orders (data TEXT)");
            sql.execute("CREATE TRIGGER picky BEFORE INSERT ON orders BEGIN SELECT RAISE(ABORT, 'no'); END");
            String topic = pubsub.topic();
            String dead = pubsub.topic();
            String name = pubsub.subscription(
                    topic,
                    s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead))
                            .setBigqueryConfig(BigQueryConfig.newBuilder().setTable("local.shop.orders")));
            var operations = OperationsGrpc.newBlockingStub(pubsub.channel);
            var status = SubscriptionRequest.newBuilder().setSubscription(name).build();
            var all = RedriveRequest.newBuilder()
                    .setSubscription(name)
                    .setAll(true)
                    .build();
            pubsub.publish(topic, "late");
            until(() -> operations.getStatus(status).getDeadLettered() == 1);

            sql.execute("CREATE TRIGGER broken BEFORE UPDATE ON sluice_ledger BEGIN SELECT RAISE(ABORT, 'down'); END");
            sql.execute("DROP TRIGGER picky");
            assertRefused(Code.FAILED_PRECONDITION, "position is in its database", () -> operations.redrive(all));

            sql.execute("DROP TRIGGER broken");
            until(() -> operations.getStatus(status).getActive()
                    && operations.getStatus(status).getProblem().isEmpty());
            assertThat(operations.redrive(all).getSent()).isEqualTo(1);
            until(() -> operations.getStatus(status).getAcked() == 1);
            ResultSet rows = sql.executeQuery("SELECT group_concat(data) FROM orders");
            assertThat(rows.getString(1)).isEqualTo("late");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aMessageThatBecameARowAfterItsDeadLetterIsNotWrittenAgain(boolean byHand, @TempDir Path folder)
            throws Exception {
        try (var kafka = EmbeddedKafka.start();
                var server = SharedServer.on(kafka).embeddedDatasets(folder).start();
                var pubsub = new Pubsub(server.endpoint());
                var database = DriverManager.getConnection("jdbc:sqlite:" + folder.resolve("shop.db"));
                var sql = database.createStatement()) {
            sql.execute("PRAGMA busy_timeout = 30000");
            sql.execute("CREATE TABLE orders (data TEXT)");
            sql.execute("CREATE TRIGGER picky BEFORE INSERT ON orders WHEN NEW.data = 'late'"
                    + " BEGIN SELECT RAISE(ABORT, 'no'); END");
            String topic = pubsub.topic();
            String dead = pubsub.topic();
            String letters = pubsub.subscription(dead);
            String name = pubsub.subscription(
                    topic,
                    s -> s.setDeadLetterPolicy(DeadLetterPolicy.newBuilder()
                                    .setDeadLetterTopic(dead)
                                    .setMaxDeliveryAttempts(byHand ? 100 : 5))
                            .setBigqueryConfig(BigQueryConfig.newBuilder().setTable("local.shop.orders")));
            var operations = OperationsGrpc.newBlockingStub(pubsub.channel);
            var status = SubscriptionRequest.newBuilder().setSubscription(name).build();
            var all = RedriveRequest.newBuilder().setSubscription(name).setAll(true);
            pubsub.publish(topic, "first");
            until(() -> rows(sql).equals("first"));

            // The ledger's position now stays as it is, as it would if the server died.
            sql.execute("CREATE TRIGGER frozen BEFORE UPDATE ON sluice_ledger"
                    + " WHEN NEW.version > OLD.version AND (NEW.snapshot <> OLD.snapshot OR NOT NEW.ahead)"
                    + " BEGIN SELECT RAISE(ABORT, 'down'); END");
            long id = Long.parseLong(pubsub.publish(topic, "late").get(0));
            if (byHand) {
                operations.deadLetter(DeadLetterRequest.newBuilder()
                        .setSubscription(name)
                        .setPartition((int) (id % 100_000))
                        .setOffset(id / 100_000 - 1)
                        .build());
            }
            pubsub.pullOne(letters);
            pubsub.update(name, s -> s, "bigquery_config");
            sql.execute("DROP TRIGGER frozen");
            sql.execute("DROP TRIGGER picky");
            pubsub.update(
                    name,
                    s -> s.setBigqueryConfig(BigQueryConfig.newBuilder().setTable("local.shop.orders")),
                    "bigquery_config");
            until(() -> rows(sql).equals("first,late"));

            assertThat(operations.redrive(all.build()).getSent()).isEqualTo(1);
            until(() -> operations.getStatus(status).getAcked() == 1);
            assertThat(rows(sql)).isEqualTo("first,late");

            assertThat(operations.redrive(all.setAgain(true).build()).getSent()).isEqualTo(1);
            until(() -> rows(sql).equals("first,late,late"));
        }
    }

    private static String rows(Statement sql) throws SQLException {
        try (ResultSet rows = sql.executeQuery("SELECT coalesce(group_concat(data), '') FROM orders")) {
            return rows.getString(1);
        }
    }
}
