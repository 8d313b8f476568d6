package dev.sluice.server.schema;

import com.google.protobuf.Descriptors.EnumDescriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Whether two Protobuf revisions give the same meaning to every message that both can read. */
final class ProtoCompatibility {
    private final WorkBudget budget = WorkBudget.forSteps();
    private final TypePairs<ProtoType> pairs = new TypePairs<>(budget);
    /** Many fields may share one large enum, which is compared once. */
    private final Set<List<EnumDescriptor>> comparedEnums = new HashSet<>();

    private ProtoCompatibility() {}

    static Optional<String> conflict(ProtoType one, ProtoType other) {
        ProtoCompatibility comparison = new ProtoCompatibility();
        comparison.pairs.add(one, other, "");
        comparison.pairs.add(other, one, "");
        return comparison.pairs.firstDifference((first, second, field) -> comparison.compare(first, second));
    }

    private void compare(ProtoType one, ProtoType other) {
        budget.spend(one.weight());
        Map<Integer, Integer> oneofs = new HashMap<>();
        for (FieldDescriptor field : one.fields()) {
            FieldDescriptor twin = other.descriptor().findFieldByNumber(field.getNumber());
            try {
                compareNames(one, field, other, twin);
                if (twin != null) {
                    compareTypes(one, field, other, twin);
                    int mine = groupOf(field);
                    require(
                            oneofs.computeIfAbsent(mine, unused -> groupOf(twin)) == groupOf(twin),
                            "changes its oneof");
                } else {
                    require(!field.isRequired(), "is added or removed, and is required");
                }
            } catch (Mismatch e) {
                throw e.in(field.getName());
            }
        }
    }

    private static void compareNames(
            ProtoType one, FieldDescriptor field, ProtoType other, @Nullable FieldDescriptor twin) {
        require(twin == null || twin.getName().equals(field.getName()), "changes its name or number");
        for (String name : List.of(field.getName(), field.getJsonName())) {
            FieldDescriptor mine = one.named(name);
            FieldDescriptor theirs = other.named(name);
            require(
                    mine == null || theirs == null || mine.getNumber() == theirs.getNumber(),
                    name.equals(field.getName()) ? "changes its name or number" : "has another field's name in JSON");
        }
    }

    private void compareTypes(ProtoType one, FieldDescriptor field, ProtoType other, FieldDescriptor twin) {
        require(
                twin.getType() == field.getType()
                        && twin.isRepeated() == field.isRepeated()
                        && twin.isMapField() == field.isMapField()
                        && twin.isRequired() == field.isRequired()
                        && (twin.hasPresence() == field.hasPresence()
                                || one.descriptor().getOptions().getMapEntry()),
                "changes its type or label");
        if (field.getType() == FieldDescriptor.Type.MESSAGE) {
            pairs.add(one.typeOf(field), other.typeOf(twin), field.getName());
            return;
        }
        require(
                field.hasDefaultValue() == twin.hasDefaultValue()
                        && (!field.hasDefaultValue() || defaultOf(field).equals(defaultOf(twin))),
                "changes its default");
        if (field.getType() == FieldDescriptor.Type.ENUM
                && comparedEnums.add(List.of(field.getEnumType(), twin.getEnumType()))) {
            for (EnumValueDescriptor value : field.getEnumType().getValues()) {
                budget.spend(1 + WorkBudget.weightOf(value.getName().length()));
                Integer number = other.numberOf(twin.getEnumType(), value.getName());
                EnumValueDescriptor rival = twin.getEnumType().findValueByNumber(value.getNumber());
                // With aliases a number has several names, and one that both revisions know is enough.
                boolean kept = number != null
                        ? number == value.getNumber()
                        : rival == null
                                || one.numberOf(field.getEnumType(), rival.getName()) != null
                                || other.numberOf(twin.getEnumType(), firstName(value)) != null;
                require(kept, "changes the name or number of its value " + Mismatch.shorten(value.getName()));
            }
        }
    }

    private static String firstName(EnumValueDescriptor value) {
        return value.getType().findValueByNumber(value.getNumber()).getName();
    }

    private static Object defaultOf(FieldDescriptor field) {
        Object value = field.getDefaultValue();
        return value instanceof EnumValueDescriptor named ? named.getNumber() : value;
    }

    /** The same for fields of one oneof, and for no others. */
    private static int groupOf(FieldDescriptor field) {
        OneofDescriptor oneof = field.getRealContainingOneof();
        return oneof == null ? -field.getNumber() : oneof.getIndex();
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new Mismatch(problem);
        }
    }
}
