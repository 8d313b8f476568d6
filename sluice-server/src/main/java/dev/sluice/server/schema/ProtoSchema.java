package dev.sluice.server.schema;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.pubsub.v1.Encoding;
import java.math.BigDecimal;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A Protocol Buffer schema. */
final class ProtoSchema implements MessageSchema {
    private final Descriptor descriptor;
    private final ProtoBinary binary;

    ProtoSchema(Descriptor descriptor) {
        this.descriptor = descriptor;
        this.binary = new ProtoBinary(descriptor);
    }

    Descriptor descriptor() {
        return descriptor;
    }

    @Override
    public void check(byte[] data, Encoding encoding) {
        if (encoding == Encoding.BINARY) {
            binary.check(data);
        } else {
            ProtoJson.read(data, descriptor);
        }
    }

    @Override
    public Map<String, @Nullable Object> fields(byte[] data, Encoding encoding) {
        try {
            return fieldsOf(
                    encoding == Encoding.BINARY
                            ? DynamicMessage.parseFrom(descriptor, data)
                            : ProtoJson.read(data, descriptor));
        } catch (InvalidProtocolBufferException e) {
            throw new Mismatch("cannot be decoded: " + e.getMessage());
        }
    }

    @Override
    public Optional<String> conflictWith(MessageSchema other) {
        Descriptor theirs = ((ProtoSchema) other).descriptor;
        return change(descriptor, theirs, new HashSet<>()).or(() -> change(theirs, descriptor, new HashSet<>()));
    }

    /** A field of the first that the second has otherwise, or lacks though it is required. */
    private static Optional<String> change(Descriptor one, Descriptor other, Set<List<Descriptor>> compared) {
        if (!compared.add(List.of(one, other))) {
            return Optional.empty();
        }
        for (FieldDescriptor field : one.getFields()) {
            FieldDescriptor twin = other.findFieldByNumber(field.getNumber());
            Optional<String> change = Optional.empty();
            if (twin != other.findFieldByName(field.getName())) {
                change = Optional.of("field " + field.getName() + " changes its name or number");
            } else if (twin == null) {
                change = Optional.of("field " + field.getName() + " is added or removed, and is required")
                        .filter(reason -> field.isRequired());
            } else if (twin.getType() != field.getType()
                    || twin.isRepeated() != field.isRepeated()
                    || twin.isMapField() != field.isMapField()
                    || twin.isRequired() != field.isRequired()) {
                change = Optional.of("field " + field.getName() + " changes its type or label");
            } else if (field.getType() == FieldDescriptor.Type.MESSAGE) {
                change = change(field.getMessageType(), twin.getMessageType(), compared);
            }
            if (change.isPresent()) {
                return change;
            }
        }
        return Optional.empty();
    }

    private static Map<String, @Nullable Object> fieldsOf(Message message) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
            boolean absent = field.hasPresence() && !message.hasField(field) && !field.hasDefaultValue();
            fields.put(field.getName(), absent ? null : valueOf(field, message.getField(field)));
        }
        return fields;
    }

    private static Object valueOf(FieldDescriptor field, Object value) {
        if (!(value instanceof List<?> items)) {
            return plain(field, value);
        }
        if (!field.isMapField()) {
            return items.stream().map(item -> plain(field, item)).toList();
        }
        FieldDescriptor key = field.getMessageType().findFieldByName("key");
        FieldDescriptor item = field.getMessageType().findFieldByName("value");
        Map<String, Object> map = new LinkedHashMap<>();
        for (Object entry : items) {
            Message pair = (Message) entry;
            map.put(plain(key, pair.getField(key)).toString(), plain(item, pair.getField(item)));
        }
        return map;
    }

    private static Object plain(FieldDescriptor field, Object value) {
        return switch (field.getType()) {
            case UINT32, FIXED32 -> Integer.toUnsignedLong((Integer) value);
            case UINT64, FIXED64 -> (Long) value >= 0 ? value : new BigDecimal(Long.toUnsignedString((Long) value));
            case BYTES -> ((ByteString) value).toByteArray();
            case ENUM -> ((EnumValueDescriptor) value).getName();
            case MESSAGE -> fieldsOf((Message) value);
            default -> value;
        };
    }
}
