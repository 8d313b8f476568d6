package dev.sluice.server.sink.file;

import com.google.common.io.CountingOutputStream;
import com.google.common.primitives.Bytes;
import com.google.pubsub.v1.Subscription;
import dev.sluice.server.kafka.Messages;
import dev.sluice.server.schema.AvroSchema;
import dev.sluice.server.schema.TopicSchema;
import dev.sluice.server.sink.export.ConversionLimiter;
import dev.sluice.server.sink.export.DestinationException;
import dev.sluice.server.sink.export.Metadata;
import dev.sluice.server.sink.export.Rejection;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** An Avro container file, of Google's message record or of the topic's own. */
final class AvroFormat implements Format {
    private static final String NAMESPACE = "com.google.pubsub";
    /** The most that a block's counts and marker take. */
    private static final int BLOCK_FRAME = 36;

    private static final int BLOCK = 64_000;

    private final String subscription;
    private final boolean metadata;
    private final Optional<Own> own;
    private final Schema schema;
    private final DataFileWriter<Object> file = new DataFileWriter<>(new GenericDatumWriter<>());
    private final ByteArrayOutputStream scratch = new ByteArrayOutputStream();
    private final BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(scratch, null);
    private long size;

    /**
     * @param topic gives the topic's schema as it is now, since a revision may be committed while the file is open
     * @param schema the revision that the file's messages are written as
     */
    private record Own(Supplier<TopicSchema> topic, Schema schema, AvroCoverage coverage) {
        Own(Supplier<TopicSchema> topic, Schema schema) {
            this(topic, schema, new AvroCoverage(schema));
        }

        static Own newest(Supplier<TopicSchema> topic) {
            if (topic.get().newest() instanceof AvroSchema avro) {
                return new Own(topic, avro.avro());
            }
            throw new DestinationException(
                    DestinationException.Kind.SCHEMA_MISMATCH, "use_topic_schema needs a topic whose schema is Avro");
        }
    }

    /** Throws {@link DestinationException} if the topic's schema cannot serve. */
    AvroFormat(Subscription settings, Optional<Supplier<TopicSchema>> topic) {
        this(
                settings.getName(),
                settings.getCloudStorageConfig().getAvroConfig().getWriteMetadata(),
                topic.map(Own::newest));
    }

    private AvroFormat(String subscription, boolean metadata, Optional<Own> own) {
        this.subscription = subscription;
        this.metadata = metadata;
        this.own = own;
        schema = own.map(found -> metadata ? extended(found.schema()) : found.schema())
                .orElseGet(() -> standard(metadata));
    }

    /** A new file has the newest revision if that holds the message, and otherwise the message's own. */
    @Override
    public Format fitting(ConsumerRecord<byte[], byte[]> record) {
        if (own.isEmpty()) {
            return this;
        }
        Supplier<TopicSchema> topic = own.get().topic();
        if (!(ConversionLimiter.decoding(() -> topic.get().revisionOf(record)) instanceof AvroSchema revision)
                || own.get().coverage().covers(revision.avro())) {
            return this;
        }
        Own newest = Own.newest(topic);
        return new AvroFormat(
                subscription,
                metadata,
                Optional.of(newest.coverage().covers(revision.avro()) ? newest : new Own(topic, revision.avro())));
    }

    private static Schema standard(boolean metadata) {
        List<Schema.Field> fields = new ArrayList<>(metadata ? metadataFields() : List.of());
        fields.add(new Schema.Field("data", Schema.create(Schema.Type.BYTES)));
        return Schema.createRecord(
                metadata ? "PubsubMessageWithMetadata" : "PubsubMessage", null, NAMESPACE, false, fields);
    }

    private static Schema extended(Schema record) {
        if (record.getType() != Schema.Type.RECORD
                || Metadata.NAMES.stream().anyMatch(name -> record.getField(name) != null)) {
            throw new DestinationException(
                    DestinationException.Kind.SCHEMA_MISMATCH,
                    "write_metadata needs a topic schema that is a record with none of the fields " + Metadata.NAMES);
        }
        List<Schema.Field> fields = new ArrayList<>();
        record.getFields().forEach(field -> fields.add(new Schema.Field(field, field.schema())));
        fields.addAll(metadataFields());
        // The record's name would stand for two types if it contained itself.
        String name = contains(record, record, new HashSet<>()) ? record.getName() + "WithMetadata" : record.getName();
        return Schema.createRecord(name, record.getDoc(), record.getNamespace(), false, fields);
    }

    private static boolean contains(Schema outer, Schema record, Set<String> seen) {
        List<Schema> parts =
                switch (outer.getType()) {
                    case RECORD ->
                        seen.add(outer.getFullName())
                                ? outer.getFields().stream()
                                        .map(Schema.Field::schema)
                                        .toList()
                                : List.of();
                    case UNION -> outer.getTypes();
                    case ARRAY -> List.of(outer.getElementType());
                    case MAP -> List.of(outer.getValueType());
                    default -> List.of();
                };
        return parts.stream()
                .anyMatch(part -> part.getFullName().equals(record.getFullName()) || contains(part, record, seen));
    }

    private static List<Schema.Field> metadataFields() {
        Schema text = Schema.create(Schema.Type.STRING);
        Schema time = LogicalTypes.timestampMicros().addToSchema(Schema.create(Schema.Type.LONG));
        List<Schema> types = List.of(text, text, time, Schema.createMap(text));
        return IntStream.range(0, types.size())
                .mapToObj(i -> new Schema.Field(Metadata.NAMES.get(i), types.get(i)))
                .toList();
    }

    /** A record's encoding is that of its fields, one after another. */
    @Override
    public byte[] encode(ConsumerRecord<byte[], byte[]> record) {
        byte[] body = own.map(found ->
                        ConversionLimiter.decoding(() -> found.topic().get().avroBinary(record, found.schema())))
                .orElseGet(() -> Messages.data(record));
        scratch.reset();
        try {
            if (metadata) {
                encodeMetadata(record);
            }
            if (own.isEmpty()) {
                encoder.writeInt(body.length);
            }
        } catch (IOException | AvroRuntimeException e) {
            throw new Rejection("the message cannot be written as Avro: " + e.getMessage());
        }
        return own.isEmpty() ? Bytes.concat(scratch.toByteArray(), body) : Bytes.concat(body, scratch.toByteArray());
    }

    private void encodeMetadata(ConsumerRecord<byte[], byte[]> record) throws IOException {
        encoder.writeString(subscription);
        encoder.writeString(Metadata.id(record));
        encoder.writeLong(Messages.publishMillis(record) * 1000);
        Map<String, String> attributes = Metadata.attributes(record);
        encoder.writeMapStart();
        encoder.setItemCount(attributes.size());
        for (Map.Entry<String, String> attribute : attributes.entrySet()) {
            encoder.startItem();
            encoder.writeString(attribute.getKey());
            encoder.writeString(attribute.getValue());
        }
        encoder.writeMapEnd();
    }

    @Override
    public void begin(OutputStream out) throws IOException {
        CountingOutputStream counted = new CountingOutputStream(out);
        file.setSyncInterval(BLOCK).create(schema, counted).flush();
        size = counted.getCount();
    }

    @Override
    public long sizeWith(int bytes) {
        return size + bytes + ((size + bytes) / BLOCK + 1) * BLOCK_FRAME;
    }

    @Override
    public void append(byte[] encoded) throws IOException {
        file.appendEncoded(ByteBuffer.wrap(encoded));
        size += encoded.length;
    }

    @Override
    public void end() throws IOException {
        file.flush();
    }
}
