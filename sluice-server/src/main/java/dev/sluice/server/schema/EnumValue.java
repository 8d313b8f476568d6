package dev.sluice.server.schema;

import com.fasterxml.jackson.annotation.JsonValue;

/** A value of an enum. In Avro its number is its place among the symbols. As text and in JSON it is its name. */
public record EnumValue(String name, int number) {
    @JsonValue
    @Override
    public String toString() {
        return name;
    }
}
