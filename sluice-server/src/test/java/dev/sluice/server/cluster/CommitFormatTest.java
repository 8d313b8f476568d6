package dev.sluice.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** Commits as their first format wrote them, which every later release must read. */
class CommitFormatTest {
    private static final String KEY = "sluice.local.billing.0000002a orders 3";
    private static final String VALUE = "01" + "08ac02" + "1007" + "1a02" + "6162";

    private final CommitKey key = new CommitKey("sluice.local.billing.0000002a", new TopicPartition("orders", 3));
    private final OffsetAndMetadata commit = new OffsetAndMetadata(300, Optional.of(7), "ab");

    @Test
    void aCommit() {
        assertThat(read(VALUE)).isEqualTo(Map.entry(key, commit));
        assertThat(CommitFormat.key(key)).isEqualTo(KEY);
        assertThat(CommitFormat.value(commit).toByteArray()).asHexString().isEqualToIgnoringCase(VALUE);
    }

    @Test
    void aCommitAtTheBeginningIsNotTakenForARemoval() {
        assertThat(CommitFormat.value(new OffsetAndMetadata(0)).toByteArray()).containsExactly(1);
        assertThat(read("01").getValue()).isEqualTo(new OffsetAndMetadata(0));
    }

    @Test
    void aNewFieldIsSkippedButANewVersionOrDamageIsNot() {
        assertThat(read(VALUE + "7801").getValue()).isEqualTo(commit);
        assertThatThrownBy(() -> read("02")).hasMessageContaining("later release");
        assertThatThrownBy(() -> read("0108")).hasMessageContaining("Cannot read '" + KEY);
    }

    private static Map.Entry<CommitKey, OffsetAndMetadata> read(String hex) {
        return CommitFormat.read(KEY, HexFormat.of().parseHex(hex));
    }
}
