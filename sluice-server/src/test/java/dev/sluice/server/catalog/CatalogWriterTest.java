package dev.sluice.server.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.proto.WriteResponse;
import dev.sluice.spi.KafkaAdmin;
import java.time.Duration;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The catalogue's writer on real Kafka, in a group whose answers the test gives. */
class CatalogWriterTest {
    private final Group group = new Group();

    @AutoClose
    private final EmbeddedKafka kafka = EmbeddedKafka.builder()
            .setting("transactional.id.expiration.ms", "2000")
            .setting("transaction.remove.expired.transaction.cleanup.interval.ms", "100")
            .start();

    private final KafkaSettings settings = new KafkaSettings(Map.of("bootstrap.servers", kafka.bootstrapServers()));

    private static final class Group implements OtherServers {
        /** How many more times the server is told that it is the writer. */
        final AtomicInteger confirmations = new AtomicInteger(Integer.MAX_VALUE);

        final AtomicInteger announcements = new AtomicInteger();
        volatile CompletableFuture<Void> caughtUp = CompletableFuture.completedFuture(null);

        @Override
        public OptionalLong writerTerm() {
            return confirmations.getAndDecrement() > 0 ? OptionalLong.of(1) : OptionalLong.empty();
        }

        @Override
        public boolean isAlone() {
            return false;
        }

        @Override
        public WriteResponse forward(WriteRequest request) {
            throw ApiException.unavailable("It was sent to the next writer.");
        }

        @Override
        public void announce(long offset) {
            announcements.incrementAndGet();
            caughtUp.join();
        }
    }

    @Test
    void aWriterThatFrozeBeforeItsTakeoverStoresNothing() {
        try (KafkaAdmin admin = settings.newAdmin();
                Catalog catalog = open(admin)) {
            group.confirmations.set(1);

            assertThatThrownBy(() -> put(catalog, "late")).hasMessageContaining("next writer");

            catalog.awaitOpenWrites();
            assertThat(catalog.all(Kind.SIGNING_KEY)).isEmpty();
        }
    }

    @Test
    void changesWaitForASilentServerSideBySide() {
        try (KafkaAdmin admin = settings.newAdmin();
                Catalog catalog = open(admin)) {
            group.caughtUp = new CompletableFuture<>();
            var first = CompletableFuture.runAsync(() -> put(catalog, "first"), work -> new Thread(work).start());
            var second = CompletableFuture.runAsync(() -> put(catalog, "second"), work -> new Thread(work).start());

            await().atMost(Duration.ofSeconds(40)).until(() -> group.announcements.get() == 2);
            assertThat(first).isNotDone();
            assertThat(second).isNotDone();

            group.caughtUp.complete(null);
            CompletableFuture.allOf(first, second).join();
        }
    }

    @Test
    void aChangeGoesThroughAfterKafkaHasExpiredTheIdleWritersId() {
        try (KafkaAdmin admin = settings.newAdmin();
                Catalog catalog = open(admin)) {
            put(catalog, "before");
            await().atMost(Duration.ofSeconds(40))
                    .until(() -> admin.call(client -> client.listTransactions().all())
                            .isEmpty());

            put(catalog, "after");

            assertThat(catalog.all(Kind.SIGNING_KEY)).hasSize(2);
        }
    }

    private Catalog open(KafkaAdmin admin) {
        Catalog catalog = new Catalog(admin, settings);
        catalog.open(group);
        return catalog;
    }

    private static void put(Catalog catalog, String name) {
        catalog.change(change -> change.put(new SigningKeyEntry(name, ByteString.copyFromUtf8(name))));
    }
}
