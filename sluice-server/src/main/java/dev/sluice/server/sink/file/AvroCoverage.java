package dev.sluice.server.sink.file;

import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.avro.Schema;

/**
 * Tells whether a file's schema holds every value of a message's revision. Avro itself is content to drop a field, to replace a
 * symbol by a default, and to round a long to a float. Not thread-safe.
 */
final class AvroCoverage {
    private final Schema file;
    private final IdentityHashMap<Schema, Boolean> known = new IdentityHashMap<>();

    AvroCoverage(Schema file) {
        this.file = file;
        known.put(file, true);
    }

    boolean covers(Schema revision) {
        return known.computeIfAbsent(revision, unknown -> covers(file, revision, new HashSet<>()));
    }

    /** @param compared the names of the records that have been looked at, which may contain themselves */
    private static boolean covers(Schema wide, Schema narrow, Set<String> compared) {
        if (narrow.isUnion()) {
            return narrow.getTypes().stream().allMatch(branch -> covers(wide, branch, compared));
        } else if (wide.isUnion()) {
            Integer namesake = wide.getIndexNamed(narrow.getFullName());
            return namesake != null && covers(wide.getTypes().get(namesake), narrow, compared);
        } else if (!sameMeaning(wide, narrow)) {
            return false;
        } else if (wide.getType() != narrow.getType()) {
            return wide.getType() == Schema.Type.LONG && narrow.getType() == Schema.Type.INT;
        }
        return wide.getFullName().equals(narrow.getFullName())
                && switch (wide.getType()) {
                    case RECORD -> !compared.add(wide.getFullName()) || coversFields(wide, narrow, compared);
                    case ENUM -> narrow.getEnumSymbols().stream().allMatch(wide::hasEnumSymbol);
                    case FIXED -> wide.getFixedSize() == narrow.getFixedSize();
                    case ARRAY -> covers(wide.getElementType(), narrow.getElementType(), compared);
                    case MAP -> covers(wide.getValueType(), narrow.getValueType(), compared);
                    default -> true;
                };
    }

    private static boolean sameMeaning(Schema one, Schema other) {
        return Stream.of("logicalType", "precision", "scale", "connect.name")
                .allMatch(name -> Objects.equals(one.getObjectProp(name), other.getObjectProp(name)));
    }

    private static boolean coversFields(Schema wide, Schema narrow, Set<String> compared) {
        Set<String> used = new HashSet<>();
        for (Schema.Field field : wide.getFields()) {
            List<Schema.Field> sources = Stream.concat(Stream.of(field.name()), field.aliases().stream())
                    .distinct()
                    .map(narrow::getField)
                    .filter(Objects::nonNull)
                    .toList();
            boolean filled = sources.isEmpty()
                    ? field.hasDefaultValue()
                    : sources.size() == 1
                            && covers(field.schema(), sources.get(0).schema(), compared);
            if (!filled) {
                return false;
            }
            sources.forEach(source -> used.add(source.name()));
        }
        return used.size() == narrow.getFields().size();
    }
}
