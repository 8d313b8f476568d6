package dev.sluice.server.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.pubsub.v1.Topic;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;

/** Entries as their first format wrote them, which every later release must read. */
class StoredFormatTest {
    private static final String LOG = "00000006" + "6f7264657273";
    private static final String SOURCE =
            LOG + "01" + "0000000000000009" + "0000000000000001" + "0000000000000002" + "0000000000000005";

    @Test
    void aTopic() {
        Source source = new Source("orders", true, 9, Map.of(new TopicPartition("orders", 2), 5L));
        assertThat(Kind.decode("topic:t", bytes("01" + "00000003" + "0a0174" + SOURCE)))
                .isEqualTo(new TopicEntry(Topic.newBuilder().setName("t").build(), source));
    }

    @Test
    void aLog() {
        assertThat(Kind.decode(
                        "log:orders", bytes("01" + LOG + "00000016" + "41".repeat(21) + "51" + "00000000000003e8")))
                .isEqualTo(new LogEntry("orders", new Uuid(0, 1), Duration.ofSeconds(1)));
    }

    @Test
    void whatIsFromALaterReleaseOrDamagedIsNotSkipped() {
        assertThatThrownBy(() -> Kind.decode("topic:t", bytes("ff"))).hasMessageContaining("later release");
        assertThatThrownBy(() -> Kind.decode("unheard-of:t", bytes("01"))).hasMessageContaining("later release");
        assertThatThrownBy(() -> Kind.decode("topic:t", bytes("010000"))).hasMessageContaining("Cannot read 'topic:t'");
    }

    private static byte[] bytes(String hex) {
        return HexFormat.of().parseHex(hex);
    }
}
