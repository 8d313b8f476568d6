package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static dev.sluice.server.ExportServer.to;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.CloudStorageConfig;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.memory.MemoryBudget.Use;
import dev.sluice.server.proto.OperationsGrpc;
import dev.sluice.server.proto.SubscriptionRequest;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** What an export holds while it waits for its database, and what it keeps while it waits for memory. */
@Execution(ExecutionMode.SAME_THREAD)
class ExportWaitingTest {
    private static final int LARGE = 4 << 20;

    private static ExportServer exports;
    private static Pubsub pubsub;
    private static MemoryBudget budget;

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        exports = new ExportServer(folder);
        pubsub = exports.pubsub;
        budget = exports.server.assembly().options().memory();
    }

    @AfterAll
    static void stop() throws Exception {
        exports.stop();
    }

    @Test
    void anExportThatWaitsForALockHoldsOnlyItsRows() throws Exception {
        exports.sql("pg", "CREATE TABLE locked (data TEXT)");
        String topic = pubsub.topic();
        String subscription = pubsub.subscription(topic, s -> s.setBigqueryConfig(to("pg", "locked")));
        try (Connection other = DriverManager.getConnection(exports.postgres.url());
                Statement statement = other.createStatement()) {
            statement.execute("BEGIN; LOCK TABLE locked");
            pubsub.publish(topic, "x".repeat(LARGE));
            until(() -> {
                long held = budget.used(Use.CALLS) - budget.used(Use.MESSAGES);
                return held >= LARGE
                        && held < 3L * LARGE
                        && exports.sql("pg", "SELECT count(*) FROM pg_locks WHERE NOT granted")
                                .equals(List.of("1"));
            });
        }
        assertThat(exports.awaitSettled(subscription, 1)).isZero();
        pubsub.delete(subscription);
    }

    @Test
    void aFileIsKeptWhenTheNextMessageGetsNoMemory() {
        String topic = pubsub.topic();
        CloudStorageConfig.Builder config = CloudStorageConfig.newBuilder().setBucket("kept");
        config.getAvroConfigBuilder().setWriteMetadata(true);
        String subscription =
                pubsub.subscription(topic, s -> s.setCloudStorageConfig(config).setEnableMessageOrdering(true));
        var operations = OperationsGrpc.newBlockingStub(pubsub.channel);
        var request =
                SubscriptionRequest.newBuilder().setSubscription(subscription).build();
        pubsub.publishKeyed(topic, "k", "small");
        until(() -> operations.getStatus(request).getOutstanding() == 1);

        // There is room to publish and fetch the message, but not to convert it.
        List<MemoryBudget.Reservation> taken = leaveFree(11L * LARGE);
        pubsub.publishKeyed(topic, "k", "x".repeat(LARGE));
        until(() -> pubsub.get(subscription).getState() == Subscription.State.RESOURCE_ERROR);
        until(() -> operations.getStatus(request).getAcked() == 1);

        taken.forEach(MemoryBudget.Reservation::close);
        exports.awaitSettled(subscription, 2);
        until(() -> pubsub.get(subscription).getState() == Subscription.State.ACTIVE);
        assertThat(exports.folder.resolve("kept").toFile().list()).hasSize(2);
        pubsub.delete(subscription);
    }

    /** One reservation counts for at most a tenth of the heap. */
    private static List<MemoryBudget.Reservation> leaveFree(long bytes) {
        long share = (budget.heap() / 8 * 5 - budget.used(Use.CALLS) - bytes) / 10;
        List<MemoryBudget.Reservation> taken =
                Stream.generate(() -> budget.open(Use.CALLS)).limit(10).toList();
        taken.forEach(reservation -> reservation.resize(share));
        return taken;
    }
}
