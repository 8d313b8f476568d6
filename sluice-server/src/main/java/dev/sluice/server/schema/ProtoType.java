package dev.sluice.server.schema;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A Protobuf message type, with what its readers would otherwise work out for every message. Thread-safe. */
final class ProtoType {
    private final Descriptor descriptor;
    private final Index index;
    private final List<FieldDescriptor> fields;
    private final List<String> names;
    private final List<FieldDescriptor> required;
    private final Map<String, FieldDescriptor> byJsonName = new HashMap<>();
    private final int weight;

    /** The types of one definition. */
    private record Index(Map<Descriptor, ProtoType> messages, Map<EnumDescriptor, Map<String, Integer>> enums) {
        void add(List<EnumDescriptor> types) {
            for (EnumDescriptor type : types) {
                Map<String, Integer> numbers = new HashMap<>();
                type.getValues().forEach(value -> numbers.put(value.getName(), value.getNumber()));
                enums.put(type, numbers);
            }
        }
    }

    private ProtoType(Descriptor descriptor, Index index) {
        this.descriptor = descriptor;
        this.index = index;
        fields = descriptor.getFields();
        names = fields.stream().map(FieldDescriptor::getName).toList();
        required = fields.stream().filter(FieldDescriptor::isRequired).toList();
        weight = 1 + fields.stream().mapToInt(ProtoType::weightOf).sum();
        for (FieldDescriptor field : fields) {
            byJsonName.put(field.getName(), field);
            byJsonName.put(field.getJsonName(), field);
        }
    }

    /** The type of a definition's top-level message. */
    static ProtoType of(Descriptor root) {
        Index index = new Index(new HashMap<>(), new HashMap<>());
        index.add(root.getFile().getEnumTypes());
        return add(root, index);
    }

    private static ProtoType add(Descriptor descriptor, Index index) {
        ProtoType type = new ProtoType(descriptor, index);
        index.messages().put(descriptor, type);
        index.add(descriptor.getEnumTypes());
        descriptor.getNestedTypes().forEach(nested -> add(nested, index));
        return type;
    }

    private static int weightOf(FieldDescriptor field) {
        int text = field.getName().length() + field.toProto().getDefaultValue().length();
        if (field.getType() == FieldDescriptor.Type.ENUM) {
            text += field.getEnumType().getValue(0).getName().length();
        }
        return 1 + WorkBudget.weightOf(text);
    }

    Descriptor descriptor() {
        return descriptor;
    }

    List<FieldDescriptor> fields() {
        return fields;
    }

    List<String> names() {
        return names;
    }

    /** What one decoded message of this type counts for, with no field set. */
    int weight() {
        return weight;
    }

    /** The field that has this name in JSON, in either spelling. */
    @Nullable
    FieldDescriptor named(String name) {
        return byJsonName.get(name);
    }

    ProtoType typeOf(FieldDescriptor field) {
        return Objects.requireNonNull(index.messages().get(field.getMessageType()));
    }

    @Nullable
    Integer numberOf(EnumDescriptor type, String name) {
        return Objects.requireNonNull(index.enums().get(type)).get(name);
    }

    boolean hasRequiredFields() {
        return !required.isEmpty();
    }

    /** Takes the indexes of the fields that a message has. */
    void requireFields(BitSet present) {
        for (int i = 0; i < required.size(); i++) {
            if (!present.get(required.get(i).getIndex())) {
                throw Mismatch.missingField(required.get(i).getName());
            }
        }
    }
}
