package dev.sluice.cli.admin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.Map;

/** Writes fields as the server's API does, so that a script need not know whether Kafka or a server answered. */
final class ApiJson {
    private static final ObjectMapper MAPPER = new ObjectMapper();

    private ApiJson() {}

    static ObjectNode of(Map<String, ?> fields) {
        ObjectNode json = MAPPER.valueToTree(fields);
        quoteLongs(json);
        return json;
    }

    /** Protobuf's JSON has 64-bit integers as strings. A finding's facts are free JSON, and keep their numbers. */
    private static void quoteLongs(JsonNode json) {
        if (json.isArray()) {
            json.forEach(ApiJson::quoteLongs);
        }
        for (Map.Entry<String, JsonNode> field : json.properties()) {
            if (field.getValue().isLong()) {
                field.setValue(new TextNode(field.getValue().asText()));
            } else if (!field.getKey().equals("facts")) {
                quoteLongs(field.getValue());
            }
        }
    }
}
