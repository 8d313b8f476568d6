package dev.sluice.server.cluster;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.sluice.SluiceException;
import dev.sluice.server.proto.Stored;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** The stored form of a commit. The key is {@code GROUP TOPIC PARTITION}, and the value is a version and a Protobuf message. */
final class CommitFormat {
    private static final byte VERSION = 1;

    private CommitFormat() {}

    static String key(CommitKey key) {
        return key.group() + " " + key.partition().topic() + " "
                + key.partition().partition();
    }

    static ByteString value(OffsetAndMetadata commit) {
        Stored.Commit.Builder stored =
                Stored.Commit.newBuilder().setOffset(commit.offset()).setMetadata(commit.metadata());
        commit.leaderEpoch().ifPresent(stored::setLeaderEpoch);
        return ByteString.copyFrom(new byte[] {VERSION}).concat(stored.build().toByteString());
    }

    /** A record that is not understood keeps the shard from loading, because going on without it would undo acks. */
    static Map.Entry<CommitKey, OffsetAndMetadata> read(String key, byte[] value) {
        try {
            if (value[0] != VERSION) {
                throw new IllegalArgumentException("it is from a later release of Sluice");
            }
            int afterTopic = key.lastIndexOf(' ');
            int afterGroup = key.lastIndexOf(' ', afterTopic - 1);
            TopicPartition partition = new TopicPartition(
                    key.substring(afterGroup + 1, afterTopic), Integer.parseInt(key.substring(afterTopic + 1)));
            Stored.Commit stored = Stored.Commit.parser().parseFrom(value, 1, value.length - 1);
            Optional<Integer> epoch = stored.hasLeaderEpoch() ? Optional.of(stored.getLeaderEpoch()) : Optional.empty();
            return Map.entry(
                    new CommitKey(key.substring(0, afterGroup), partition),
                    new OffsetAndMetadata(stored.getOffset(), epoch, stored.getMetadata()));
        } catch (RuntimeException | InvalidProtocolBufferException e) {
            throw new SluiceException("Cannot read '" + key + "' in topic " + ShardLog.NAME + ": " + e.getMessage(), e);
        }
    }
}
