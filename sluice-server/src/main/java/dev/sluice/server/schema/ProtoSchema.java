package dev.sluice.server.schema;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.pubsub.v1.Encoding;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A Protocol Buffer schema. */
final class ProtoSchema extends MessageSchema {
    private static final Set<Object> ZEROS = Set.of(false, 0, 0L, 0f, 0d, "");

    private final ProtoType type;

    ProtoSchema(Descriptor descriptor) {
        this.type = ProtoType.of(descriptor);
    }

    Descriptor descriptor() {
        return type.descriptor();
    }

    @Override
    public boolean check(byte[] data, Encoding encoding) {
        return read(data, encoding, null);
    }

    @Override
    Map<String, @Nullable Object> fields(byte[] data, Encoding encoding) {
        ProtoValues values = new ProtoValues(type, WorkBudget.forDecoding(data));
        read(data, encoding, values);
        return new LinkedHashMap<>(values.finish());
    }

    @Override
    public Optional<String> conflictWith(MessageSchema other) {
        return ProtoCompatibility.conflict(type, ((ProtoSchema) other).type);
    }

    /** Binary Protobuf numbers its fields, and a number that changes its meaning is a conflict. */
    @Override
    public Optional<String> binaryClashWith(MessageSchema other) {
        return Optional.empty();
    }

    @Override
    boolean readsAllAlike(MessageSchema other, Encoding encoding) {
        return conflictWith(other).isEmpty();
    }

    @Override
    boolean readsAlike(MessageSchema other, byte[] data, Encoding encoding) {
        return SameValues.test(fields(data, encoding), other.fields(data, encoding), ProtoSchema::isZero);
    }

    @Override
    boolean isSelfDescribing(Encoding encoding) {
        return encoding == Encoding.JSON;
    }

    private boolean read(byte[] data, Encoding encoding, @Nullable ProtoValues into) {
        return encoding == Encoding.BINARY ? ProtoBinary.read(data, type, into) : ProtoJson.read(data, type, into);
    }

    /** Whether a field with no presence has this value when it is not set. */
    private static boolean isZero(Object value) {
        if (value instanceof Map<?, ?> map) {
            return map.isEmpty();
        } else if (value instanceof List<?> list) {
            return list.isEmpty();
        } else if (value instanceof byte[] bytes) {
            return bytes.length == 0;
        }
        return ZEROS.contains(value instanceof EnumValue named ? named.number() : value);
    }
}
