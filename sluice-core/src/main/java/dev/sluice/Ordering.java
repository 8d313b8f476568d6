package dev.sluice;

import static dev.sluice.internal.config.Checks.given;
import static dev.sluice.internal.config.Checks.require;

import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Says which messages of a partition must be handled one after another: those with the same ordering key. */
public final class Ordering {
    private static final String HEADER = "header:";
    private static final byte[] WHOLE_PARTITION = {};

    /** Orders by the record's key. Records with no key are independent. This is the default. */
    public static final Ordering KEY = new Ordering("key", ConsumerRecord::key);

    /** Handles one message of a partition at a time, as in a plain consumer loop. */
    public static final Ordering PARTITION = new Ordering("partition", record -> WHOLE_PARTITION);

    /** Every message is independent. */
    public static final Ordering NONE = new Ordering("none", record -> null);

    private final String name;
    private final Function<ConsumerRecord<byte[], byte[]>, byte @Nullable []> key;

    private Ordering(String name, Function<ConsumerRecord<byte[], byte[]>, byte @Nullable []> key) {
        this.name = name;
        this.key = key;
    }

    /** Orders by the value of the last header with this name. Records without that header are independent. */
    public static Ordering byHeader(String header) {
        require(!given("the ordering's header", header).isEmpty(), "the ordering's header needs a name");
        return new Ordering(HEADER + header, record -> {
            Header found = record.headers().lastHeader(header);
            return found == null ? null : found.value();
        });
    }

    /**
     * Orders by a function of the raw record, which returns the ordering key, or null for an independent record. The
     * function must always give the same key for the same record, because checkpoints refer to those keys. Change the
     * name whenever the function changes.
     */
    public static Ordering by(String name, Function<ConsumerRecord<byte[], byte[]>, byte @Nullable []> key) {
        return new Ordering("function:" + name, given("the ordering's function", key));
    }

    /** Reads {@code key}, {@code partition}, {@code header:NAME} or {@code none}, as {@link #toString} writes them. */
    public static Ordering parse(String text) {
        return switch (given("ordering", text)) {
            case "key" -> KEY;
            case "partition" -> PARTITION;
            case "none" -> NONE;
            default -> {
                require(text.startsWith(HEADER), "the ordering must be key, partition, header:NAME or none");
                yield byHeader(text.substring(HEADER.length()));
            }
        };
    }

    /** The record's ordering key, or null if it is independent. */
    public byte @Nullable [] keyOf(ConsumerRecord<byte[], byte[]> record) {
        return key.apply(record);
    }

    /** The name under which checkpoints record this ordering. */
    @Override
    public String toString() {
        return name;
    }
}
