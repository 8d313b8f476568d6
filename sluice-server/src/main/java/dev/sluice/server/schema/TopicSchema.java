package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.pubsub.v1.Encoding;
import com.google.pubsub.v1.SchemaSettings;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.kafka.KafkaTopicWriter;
import dev.sluice.server.kafka.Messages;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * The revisions that a topic accepts, at one moment. Thread-safe.
 *
 * <p>A message is read by the revision that it was written with, or not at all. Its writer may name that revision. If it
 * does not, the newest revision that matches is taken, unless an older one matches too and reads other values.
 */
public final class TopicSchema {
    private static final String PREFIX = "googclient_schema";
    private static final String NAME = PREFIX + "name";
    private static final String ENCODING = PREFIX + "encoding";
    private static final String REVISION = PREFIX + "revisionid";
    /** Marks a message that could be read in several ways, and whose revision is its publisher's word and no guess. */
    private static final Header NAMED = Messages.header(PREFIX + "revisionnamed", "true");

    private static final byte[] NO_DATA = {};
    private static final int QUICK_BYTES = 16 << 20;

    private final String name;
    private final Encoding encoding;
    private final BiFunction<String, String, Optional<Revision>> stored;
    private final Map<String, Revision> all;
    private final List<Accepted> accepted = new ArrayList<>();

    /** A revision, and the attributes that its messages gain. */
    private record Accepted(Revision revision, List<Header> stamps, int stampBytes) {}

    /** How a record is to be read. */
    private record Reading(MessageSchema schema, Encoding encoding) {}

    /** What a message's attributes say of its schema. What they do not say is empty. */
    private record Stamp(String schema, String revision, String encoding, boolean named) {
        private static final Stamp NONE = new Stamp("", "", "", false);

        static Stamp of(Iterable<Header> headers) {
            Stamp stamp = NONE;
            for (Header header : headers) {
                if (header.key().startsWith(PREFIX) && header.value() != null) {
                    stamp = stamp.with(header.key(), new String(header.value(), UTF_8));
                }
            }
            return stamp;
        }

        private Stamp with(String key, String value) {
            return new Stamp(
                    key.equals(NAME) ? value : schema,
                    key.equals(REVISION) ? value : revision,
                    key.equals(ENCODING) ? value : encoding,
                    key.equals(NAMED.key()) || named);
        }
    }

    /**
     * @param all every revision of the schema by id, those outside the topic's range too
     * @param range the ids that the topic accepts, newest first
     * @param stored finds a revision of any schema, by the schema's name and its id
     */
    TopicSchema(
            SchemaSettings settings,
            Map<String, Revision> all,
            List<String> range,
            BiFunction<String, String, Optional<Revision>> stored) {
        this.name = settings.getSchema();
        this.encoding = settings.getEncoding() == Encoding.BINARY ? Encoding.BINARY : Encoding.JSON;
        this.all = all;
        this.stored = stored;
        for (String id : range) {
            List<Header> stamps = List.of(
                    Messages.header(NAME, name),
                    Messages.header(ENCODING, encoding.name()),
                    Messages.header(REVISION, id));
            int bytes = stamps.stream().mapToInt(TopicSchema::size).sum();
            accepted.add(new Accepted(Objects.requireNonNull(all.get(id)), stamps, bytes));
        }
    }

    /** The latest revision that the topic accepts. */
    public MessageSchema newest() {
        return accepted.get(0).revision().schema();
    }

    /** Whether admitting so many bytes could hold a thread for long, as it does if each revision reads them all. */
    public boolean isSlowToAdmit(int bytes) {
        return (long) bytes * accepted.size() > QUICK_BYTES;
    }

    /**
     * Refuses a message that matches no revision, and adds to the others the attributes that name theirs.
     *
     * @param index the message's place in its request
     * @return how many bytes were added
     */
    public int admit(KafkaTopicWriter.Payload message, int index) {
        byte[] data = Objects.requireNonNullElse(message.value(), NO_DATA);
        List<Header> headers = message.headers();
        Stamp given = headers.isEmpty() ? Stamp.NONE : Stamp.of(headers);
        // A message that is passed on from another topic names that topic's schema.
        String id = given.schema().isEmpty() || given.schema().equals(name) ? given.revision() : "";
        try {
            Accepted named = find(id);
            Accepted match = named != null && named.revision().matches(data, encoding) ? named : infer(data, id);
            if (!headers.isEmpty()) {
                headers.removeIf(header -> header.key().startsWith(PREFIX));
            }
            headers.addAll(match.stamps());
            if (match.equals(named) && olderRivalOf(match.revision(), data) != null) {
                headers.add(NAMED);
                return match.stampBytes() + size(NAMED);
            }
            return match.stampBytes();
        } catch (Mismatch e) {
            throw ApiException.invalid(
                    "messages[" + index + "].data",
                    "does not match " + name + " in " + encoding + " encoding: " + e.getMessage());
        }
    }

    /**
     * The record's top-level fields, in the schema's order. A value is null, a Boolean, Integer, Long, Float, Double,
     * String, {@link EnumValue}, byte[], BigDecimal, LocalDate, LocalTime, LocalDateTime or Instant, or a List or Map of
     * these.
     *
     * @throws Mismatch if it matches no revision, as one from a Kafka producer may not; if it is not sure which one it was
     *     written with; or if it has no named fields, or too many values
     */
    public Map<String, @Nullable Object> fields(ConsumerRecord<byte[], byte[]> record) {
        Reading reading = reading(record);
        return reading.schema().fields(Messages.data(record), reading.encoding());
    }

    /** As {@link #fields}, with their types. Empty unless the record is Avro. */
    public Optional<AvroSchema.Fields> avroFields(ConsumerRecord<byte[], byte[]> record) {
        Reading reading = reading(record);
        return reading.schema() instanceof AvroSchema avro
                ? Optional.of(avro.record(Messages.data(record), reading.encoding()))
                : Optional.empty();
    }

    /** The revision that the record is read by. It may throw {@link Mismatch} as {@link #fields} does. */
    public MessageSchema revisionOf(ConsumerRecord<byte[], byte[]> record) {
        return reading(record).schema();
    }

    /**
     * The record in the binary encoding of the reader's Avro schema. The array must not be changed.
     *
     * @throws Mismatch as {@link #fields} does, or if the reader cannot read the record as it was written
     */
    public byte[] avroBinary(ConsumerRecord<byte[], byte[]> record, org.apache.avro.Schema reader) {
        Reading reading = reading(record);
        if (reading.schema() instanceof AvroSchema avro) {
            return avro.binary(Messages.data(record), reading.encoding(), reader);
        }
        throw new Mismatch("is not Avro");
    }

    /** The revision and encoding that the record was published with hold, whatever the topic has been set to since. */
    private Reading reading(ConsumerRecord<byte[], byte[]> record) {
        byte[] data = Messages.data(record);
        Stamp stamp = Stamp.of(record.headers());
        Encoding used = stamp.encoding().isEmpty()
                ? encoding
                : stamp.encoding().equals(Encoding.BINARY.name()) ? Encoding.BINARY : Encoding.JSON;
        try {
            Revision revision = all.get(stamp.revision());
            if (revision == null) {
                revision = stored.apply(stamp.schema(), stamp.revision()).orElse(null);
                if (revision == null || (used == encoding && newest().isSelfDescribing(used))) {
                    return new Reading(infer(data, stamp.revision()).revision().schema(), encoding);
                }
            } else if (used == encoding && !stamp.named() && !stamp.schema().isEmpty()) {
                // The stamp may be the guess of an earlier release, which asked no older revision.
                requireUncontested(revision, data);
            }
            return new Reading(revision.schema(), used);
        } catch (ApiException e) {
            throw new Mismatch("cannot be read: " + e.getMessage());
        }
    }

    /** The revision of a message whose writer named none that the topic accepts and the data matches. */
    private Accepted infer(byte[] data, String namedId) {
        Accepted match = newestMatch(data);
        Revision revision = match.revision();
        requireUncontested(revision, data);
        if (!namedId.isEmpty()) {
            Revision named = all.get(namedId);
            if (named == null
                    ? !revision.schema().isSelfDescribing(encoding)
                    : revision.isContradictedBy(named, data, encoding)) {
                throw new Mismatch("was written with revision " + Mismatch.quote(namedId) + ", which "
                        + (named == null ? "the schema does not have" : "the topic does not accept"));
            }
        }
        return match;
    }

    /** A revision that has a name for each of the data's enum values goes before a newer one that has not. */
    private Accepted newestMatch(byte[] data) {
        Mismatch ofNewest = null;
        Accepted loose = null;
        for (Accepted candidate : accepted) {
            try {
                if (candidate.revision().schema().check(data, encoding)) {
                    return candidate;
                }
                loose = loose == null ? candidate : loose;
            } catch (Mismatch e) {
                ofNewest = ofNewest == null ? e : ofNewest;
            }
        }
        if (loose == null) {
            throw Objects.requireNonNull(ofNewest);
        }
        return loose;
    }

    private void requireUncontested(Revision revision, byte[] data) {
        Revision rival = olderRivalOf(revision, data);
        if (rival != null) {
            throw new Mismatch("means one thing in revision " + revision.id() + " and another in " + rival.id()
                    + ". Name its revision in the attribute " + REVISION
                    + ", or let the topic accept only one of them");
        }
    }

    private @Nullable Revision olderRivalOf(Revision revision, byte[] data) {
        for (Accepted other : accepted) {
            if (other.revision().isOlderThan(revision) && revision.isContradictedBy(other.revision(), data, encoding)) {
                return other.revision();
            }
        }
        return null;
    }

    private @Nullable Accepted find(String id) {
        return id.isEmpty()
                ? null
                : accepted.stream()
                        .filter(candidate -> candidate.revision().id().equals(id))
                        .findFirst()
                        .orElse(null);
    }

    private static int size(Header stamp) {
        return stamp.key().length() + stamp.value().length + Integer.BYTES;
    }
}
