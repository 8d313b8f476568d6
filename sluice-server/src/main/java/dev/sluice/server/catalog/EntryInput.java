package dev.sluice.server.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.ByteArrayDataInput;
import com.google.common.io.ByteStreams;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** Reads what {@link EntryOutput} wrote. */
public final class EntryInput {
    private final ByteArrayDataInput in;
    private final int version;

    EntryInput(byte[] value) {
        in = ByteStreams.newDataInput(value);
        version = in.readUnsignedByte();
    }

    int version() {
        return version;
    }

    long number() {
        return in.readLong();
    }

    boolean flag() {
        return in.readBoolean();
    }

    byte[] bytes() {
        byte[] value = new byte[in.readInt()];
        in.readFully(value);
        return value;
    }

    String text() {
        return new String(bytes(), UTF_8);
    }

    Instant time() {
        return Instant.ofEpochMilli(number());
    }

    <M> M message(Parser<M> parser) {
        try {
            return parser.parseFrom(bytes());
        } catch (InvalidProtocolBufferException e) {
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    Map<TopicPartition, Long> offsets(String log) {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        for (long left = number(); left > 0; left--) {
            offsets.put(new TopicPartition(log, (int) number()), number());
        }
        return Map.copyOf(offsets);
    }
}
