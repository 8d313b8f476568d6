package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.SchemaSettings;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.kafka.LogWriter;
import dev.sluice.server.kafka.Messages;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** The revisions that a topic accepts, at one moment. Thread-safe. */
public final class TopicSchema {
    private static final String PREFIX = "googclient_schema";
    private static final String ENCODING = PREFIX + "encoding";
    private static final String REVISION = PREFIX + "revisionid";
    private static final byte[] NO_DATA = {};

    private final String name;
    private final Encoding encoding;
    private final Map<String, MessageSchema> all;
    private final List<Accepted> accepted = new ArrayList<>();

    /** A revision, and the attributes that its messages gain. */
    private record Accepted(MessageSchema schema, List<Header> stamps, int stampBytes) {}

    /** Data that has passed the schema's check. */
    private record Checked(MessageSchema schema, Encoding encoding) {}

    /**
     * @param all every revision of the schema by id, those outside the topic's range too
     * @param range the ids that the topic accepts, newest first
     */
    TopicSchema(SchemaSettings settings, Map<String, MessageSchema> all, List<String> range) {
        this.name = settings.getSchema();
        this.encoding = settings.getEncoding() == Encoding.BINARY ? Encoding.BINARY : Encoding.JSON;
        this.all = all;
        for (String id : range) {
            List<Header> stamps = List.of(
                    Messages.header(PREFIX + "name", name),
                    Messages.header(ENCODING, encoding.name()),
                    Messages.header(REVISION, id));
            int bytes = stamps.stream()
                    .mapToInt(stamp -> stamp.key().length() + stamp.value().length + Integer.BYTES)
                    .sum();
            accepted.add(new Accepted(Objects.requireNonNull(all.get(id)), stamps, bytes));
        }
    }

    /** The latest revision that the topic accepts. */
    public MessageSchema newest() {
        return accepted.get(0).schema();
    }

    /**
     * Refuses a message that matches no revision, and adds to the others the attributes that name theirs.
     *
     * @param index the message's place in its request
     * @return how many bytes were added
     */
    public int admit(LogWriter.Payload message, int index) {
        try {
            Accepted match = match(Objects.requireNonNullElse(message.value(), NO_DATA));
            if (!message.headers().isEmpty()) {
                message.headers().removeIf(header -> header.key().startsWith(PREFIX));
            }
            message.headers().addAll(match.stamps());
            return match.stampBytes();
        } catch (Mismatch e) {
            throw ApiException.invalid(
                    "messages[" + index + "].data",
                    "does not match " + name + " in " + encoding + " encoding: " + e.getMessage());
        }
    }

    /**
     * The record's {@linkplain MessageSchema#fields fields}.
     *
     * @throws Mismatch if it matches no revision, as one from a Kafka producer may not
     */
    public Map<String, @Nullable Object> fields(ConsumerRecord<byte[], byte[]> record) {
        Checked checked = check(record);
        return checked.schema().fields(Messages.data(record), checked.encoding());
    }

    /**
     * The record as a generic Avro datum of the reader's schema, with no logical type converted.
     *
     * @throws Mismatch if it matches no revision, or the reader cannot read it
     */
    public @Nullable Object avroDatum(ConsumerRecord<byte[], byte[]> record, org.apache.avro.Schema reader) {
        Checked checked = check(record);
        if (checked.schema() instanceof AvroSchema avro) {
            return avro.datum(Messages.data(record), checked.encoding(), reader);
        }
        throw new Mismatch("is not Avro");
    }

    /** The revision and encoding that the record was published with hold, whatever the topic has been set to since. */
    private Checked check(ConsumerRecord<byte[], byte[]> record) {
        MessageSchema stamped = all.get(text(record, REVISION));
        if (stamped == null) {
            return new Checked(match(Messages.data(record)).schema(), encoding);
        }
        Encoding used = text(record, ENCODING).equals(Encoding.BINARY.name()) ? Encoding.BINARY : Encoding.JSON;
        stamped.check(Messages.data(record), used);
        return new Checked(stamped, used);
    }

    private Accepted match(byte[] data) {
        Mismatch ofNewest = null;
        for (Accepted revision : accepted) {
            try {
                revision.schema().check(data, encoding);
                return revision;
            } catch (Mismatch e) {
                ofNewest = ofNewest == null ? e : ofNewest;
            }
        }
        throw Objects.requireNonNull(ofNewest);
    }

    private static String text(ConsumerRecord<byte[], byte[]> record, String key) {
        Header header = record.headers().lastHeader(key);
        return header == null || header.value() == null ? "" : new String(header.value(), UTF_8);
    }
}
