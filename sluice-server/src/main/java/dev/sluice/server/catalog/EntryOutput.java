package dev.sluice.server.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import com.google.protobuf.Message;
import java.time.Instant;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** Writes an entry's fields, for {@link EntryInput} to read in the same order. */
public final class EntryOutput {
    private final ByteArrayDataOutput out = ByteStreams.newDataOutput();

    EntryOutput(int version) {
        out.writeByte(version);
    }

    EntryOutput number(long value) {
        out.writeLong(value);
        return this;
    }

    EntryOutput flag(boolean value) {
        out.writeBoolean(value);
        return this;
    }

    EntryOutput bytes(byte[] value) {
        out.writeInt(value.length);
        out.write(value);
        return this;
    }

    EntryOutput text(String value) {
        return bytes(value.getBytes(UTF_8));
    }

    EntryOutput time(Instant value) {
        return number(value.toEpochMilli());
    }

    EntryOutput message(Message value) {
        return bytes(value.toByteArray());
    }

    /** Offsets in the partitions of one log. */
    EntryOutput offsets(Map<TopicPartition, Long> offsets) {
        number(offsets.size());
        offsets.forEach((partition, offset) -> number(partition.partition()).number(offset));
        return this;
    }

    byte[] toBytes() {
        return out.toByteArray();
    }
}
