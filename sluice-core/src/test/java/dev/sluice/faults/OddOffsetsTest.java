package dev.sluice.faults;

import static dev.sluice.faults.Waits.awaitAcked;
import static dev.sluice.faults.Waits.drain;
import static dev.sluice.faults.Waits.eventually;
import static dev.sluice.faults.Waits.next;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Delivery;
import dev.sluice.Position;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.embedded.KafkaExtension;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@ExtendWith(KafkaExtension.class)
class OddOffsetsTest {
    @Test
    void acksInEveryOrderOverTransactionMarkersCommitUpToTheOldestUnacked(EmbeddedKafka kafka) {
        try (Scene scene = new Scene(kafka, 1);
                var producer = scene.producer(Map.of("transactional.id", scene.name))) {
            producer.initTransactions();
            for (int i = 0; i < 4; i++) {
                producer.beginTransaction();
                scene.send(producer, 0, 1, value -> "k" + value);
                producer.commitTransaction();
            }
            try (var subscriber =
                    scene.subscription().kafka(Map.of("fetch.max.wait.ms", 10)).startPolling()) {
                for (int order = 0; order < 24; order++) {
                    List<Delivery<String, String>> unacked = next(subscriber, 4);
                    for (int choices = order; unacked.size() > 1; choices /= unacked.size() + 1) {
                        unacked.remove(choices % unacked.size()).ack();
                        assertThat(subscriber.commitSync())
                                .containsEntry(
                                        scene.partition(0), unacked.get(0).offset());
                    }
                    unacked.get(0).ack();
                    eventually(() -> assertThat(subscriber.commitSync()).containsEntry(scene.partition(0), 8L));
                    subscriber.seek(Position.beginning());
                }
            }
        }
    }

    static Stream<String> oddMetadata() {
        byte[] hugeCount = ByteBuffer.allocate(40)
                .put(new byte[] {1, 0})
                .put(new byte[16 + 6])
                .put(new byte[] {5, 5})
                .put(new byte[] {-1, -1, -1, -1, 7})
                .array();
        return Stream.of(
                "AgAAAYvP5WgA",
                "written by the nightly job",
                sealed(hugeCount).substring(0, 30),
                sealed(new byte[] {99, 0, 1, 2, 3}),
                sealed(hugeCount),
                "sluice:\u00e9 not base 64");
    }

    /** With Sluice's prefix and a right checksum, so that the fields are read. */
    private static String sealed(byte[] fields) {
        CRC32C checksum = new CRC32C();
        checksum.update(fields);
        ByteBuffer frame = ByteBuffer.allocate(fields.length + 4).put(fields).putInt((int) checksum.getValue());
        return "sluice:" + Base64.getUrlEncoder().withoutPadding().encodeToString(frame.array());
    }

    @ParameterizedTest
    @MethodSource("oddMetadata")
    void metadataThatIsNoCheckpointGivesOneWarningAndThePlainOffset(String metadata, EmbeddedKafka kafka)
            throws Exception {
        History history = new History();
        try (Scene scene = new Scene(kafka, 1)) {
            Warnings warnings = new Warnings(scene);
            scene.publish(10, i -> "k");
            scene.commit(5, metadata);
            try (var subscriber = scene.subscription().start(history)) {
                drain(subscriber);
            }
            assertThat(history.of("k")).containsExactly(5, 6, 7, 8, 9);
            assertThat(warnings.with("")).hasSize(1);
        }
    }

    @Test
    void aCheckpointCopiedBesideAnotherOffsetCountsForNothing(EmbeddedKafka kafka) throws Exception {
        History history = new History();
        try (Scene scene = new Scene(kafka, 1)) {
            scene.publish(10, i -> "k" + i);
            try (var subscriber = scene.subscription().start(new History().failing(message -> message.offset() == 5))) {
                awaitAcked(subscriber, 9);
            }
            scene.commit(3, scene.commits().get(scene.partition(0)).metadata());
            try (var subscriber = scene.subscription().start(history)) {
                drain(subscriber);
            }
            assertThat(history.values()).containsExactly(3, 4, 5, 6, 7, 8, 9);
        }
    }
}
