package dev.sluice.server.schema;

import java.util.List;
import java.util.Optional;
import org.apache.avro.Schema;

/** Whether two revisions can read each other's values, with their meanings kept. */
final class AvroCompatibility {
    private final WorkBudget budget = WorkBudget.forSteps();
    private final AvroResolution resolution = new AvroResolution(budget);
    private final TypePairs<Schema> pairs = new TypePairs<>(budget);
    private final Optional<String> conflict;
    private Optional<String> renumbering = Optional.empty();
    private boolean readsBytesAsText;

    AvroCompatibility(Schema one, Schema other) {
        pairs.add(one, other, "");
        pairs.add(other, one, "");
        conflict = pairs.firstDifference(this::compare);
    }

    Optional<String> conflict() {
        return conflict.or(() -> renumbering);
    }

    /** JSON names every field and branch. But the same JSON string stands for other bytes as text than as bytes. */
    boolean readJsonAlike() {
        return conflict.isEmpty() && !readsBytesAsText;
    }

    private void compare(Schema writer, Schema readers, String field) {
        if (writer.isUnion()) {
            writer.getTypes().forEach(branch -> pairs.add(branch, readers, field));
            return;
        }
        Schema reader = resolution.readerOf(writer, readers);
        if (readers.isUnion()) {
            pairs.add(writer, reader, field);
            return;
        }
        switch (writer.getType()) {
            case BYTES -> readsBytesAsText |= reader.getType() == Schema.Type.STRING;
            case ENUM -> symbols(writer, reader);
            case ARRAY -> pairs.add(writer.getElementType(), reader.getElementType(), field);
            case MAP -> pairs.add(writer.getValueType(), reader.getValueType(), field);
            case RECORD -> fields(writer, reader);
            default -> {}
        }
    }

    /** A numeric column gets a symbol's position, so a position must keep its meaning although Avro goes by names. */
    private void symbols(Schema writer, Schema reader) {
        List<String> written = writer.getEnumSymbols();
        List<String> read = reader.getEnumSymbols();
        written.forEach(symbol -> resolution.ordinalOf(symbol, reader));
        int shared = Math.min(written.size(), read.size());
        if (!written.subList(0, shared).equals(read.subList(0, shared))) {
            renumbering = Optional.of("enum " + Mismatch.shorten(writer.getName())
                    + " would have other numbers for its symbols, which may be added or removed only at the end");
        }
    }

    private void fields(Schema writer, Schema reader) {
        for (Schema.Field field : reader.getFields()) {
            try {
                Schema.Field source = resolution.sourceOf(field, writer);
                if (source != null) {
                    pairs.add(source.schema(), field.schema(), field.name());
                }
            } catch (Mismatch e) {
                throw e.in(field.name());
            }
        }
    }
}
