package dev.sluice.server.schema;

import static com.google.common.base.Preconditions.checkArgument;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.DoubleNode;
import com.google.common.base.Splitter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.avro.JsonProperties;
import org.apache.avro.LogicalType;
import org.apache.avro.LogicalTypes;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.util.internal.Accessor;
import org.jspecify.annotations.Nullable;

/**
 * Turns an Avro definition into a schema. Avro's own parser takes quadratic time over references to named types, and
 * exponential time over defaults.
 */
final class AvroText {
    /** Room for a union around each level of the deepest message. */
    static final int DEEPEST = 3 * MessageSchema.DEEPEST;

    private static final JsonMapper JSON = JsonMapper.builder(JsonFactory.builder()
                    .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS)
                    // The factory would otherwise remember the names of every definition.
                    .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                    .build())
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    private static final Set<String> PRIMITIVES =
            Set.of("null", "boolean", "int", "long", "float", "double", "bytes", "string");
    private static final Set<String> TYPE_KEYS =
            Set.of("type", "name", "namespace", "doc", "aliases", "fields", "items", "values", "size", "symbols");
    private static final Set<String> FIELD_KEYS = Set.of("type", "name", "doc", "aliases", "default", "order");

    private final Map<String, Named> byName = new HashMap<>();
    private final IdentityHashMap<JsonNode, Named> byNode = new IdentityHashMap<>();
    private final List<Schema.Field> allFields = new ArrayList<>();
    private final WorkBudget names = WorkBudget.forNames();
    private final Schema root;
    private boolean hasLogicalTypes;

    /** A named type. A record is without its fields until its first use. */
    private static final class Named {
        final JsonNode node;
        final Schema schema;
        boolean begun;

        Named(JsonNode node, Schema schema) {
            this.node = node;
            this.schema = schema;
        }
    }

    /** Throws a RuntimeException that gives the reason. */
    AvroText(String definition) {
        JsonNode tree = tree(definition);
        declare(tree, null);
        root = type(tree, null, 0);
        checkDuplicates();
        AvroDefaults.check(allFields);
        // An Avro file holds the schema as JSON, which throws if it nests too deeply.
        var unused = root.toString();
    }

    Schema schema() {
        return root;
    }

    boolean hasLogicalTypes() {
        return hasLogicalTypes;
    }

    private static JsonNode tree(String definition) {
        try {
            return JSON.readTree(definition.trim());
        } catch (JsonProcessingException e) {
            String where =
                    e.getLocation() == null ? "" : " at " + e.getLocation().offsetDescription();
            throw new IllegalArgumentException("it is not JSON" + where + ": " + e.getOriginalMessage(), e);
        }
    }

    /** Finds the named types first, because a name may be used before its definition. */
    private void declare(JsonNode node, @Nullable String namespace) {
        if (node.isArray()) {
            node.forEach(branch -> declare(branch, namespace));
        } else if (node.isObject()) {
            switch (text(node, "type")) {
                case "array" -> declare(node.path("items"), namespace);
                case "map" -> declare(node.path("values"), namespace);
                case "record", "error", "enum", "fixed" -> declareNamed(node, namespace);
                default -> {}
            }
        }
    }

    private void declareNamed(JsonNode node, @Nullable String outer) {
        String own = node.path("namespace").textValue();
        Schema schema = named(node, own == null ? outer : own);
        names.spend(
                (long) schema.getFullName().length() * (1 + node.path("aliases").size()));
        for (String part : Splitter.on('.').split(schema.getFullName())) {
            checkArgument(
                    NameValidator.UTF_VALIDATOR.validate(part).isOK(), "'%s' is not a name", schema.getFullName());
        }
        texts(node, "aliases").forEach(schema::addAlias);
        Named named = new Named(node, annotated(schema, node));
        byNode.put(node, named);
        byName.putIfAbsent(schema.getFullName(), named);
        if (schema.getType() == Schema.Type.RECORD) {
            node.path("fields").forEach(field -> declare(field.path("type"), schema.getNamespace()));
        }
    }

    private static Schema named(JsonNode node, @Nullable String namespace) {
        String name = text(node, "name");
        String doc = node.path("doc").textValue();
        String kind = text(node, "type");
        if (kind.equals("enum")) {
            checkArgument(node.has("symbols"), "enum %s has no symbols", name);
            return Schema.createEnum(
                    name,
                    doc,
                    namespace,
                    texts(node, "symbols"),
                    node.path("default").textValue());
        } else if (kind.equals("fixed")) {
            checkArgument(node.path("size").isInt(), "fixed %s has no size", name);
            return Schema.createFixed(name, doc, namespace, node.path("size").intValue());
        }
        checkArgument(node.path("fields").isArray(), "record %s has no fields", name);
        return Schema.createRecord(name, doc, namespace, kind.equals("error"));
    }

    private Schema type(JsonNode node, @Nullable String namespace, int depth) {
        checkArgument(depth <= DEEPEST, "its types are nested too deeply, past %s levels", DEEPEST);
        if (node.isTextual()) {
            return PRIMITIVES.contains(node.textValue())
                    ? primitive(node.textValue())
                    : complete(find(node.textValue(), namespace), depth);
        } else if (node.isArray()) {
            List<Schema> branches = new ArrayList<>();
            for (JsonNode branch : node) {
                checkArgument(!branch.isArray(), "a union may not hold a union");
                branches.add(type(branch, namespace, depth + 1));
            }
            return Schema.createUnion(branches);
        }
        checkArgument(node.isObject(), "a type is missing, or is not a name, an object or an array");
        Named named = byNode.get(node);
        if (named != null) {
            return complete(find(named.schema.getFullName(), null), depth);
        }
        String kind = text(node, "type");
        return annotated(
                switch (kind) {
                    case "array" -> Schema.createArray(type(node.path("items"), namespace, depth + 1));
                    case "map" -> Schema.createMap(type(node.path("values"), namespace, depth + 1));
                    default -> primitive(kind);
                },
                node);
    }

    private static Schema primitive(String name) {
        checkArgument(
                PRIMITIVES.contains(name),
                "\"type\" is '%s', but must be a primitive, record, enum, array, map or fixed",
                name);
        return Schema.create(Schema.Type.valueOf(name.toUpperCase(Locale.ROOT)));
    }

    private Named find(String name, @Nullable String namespace) {
        String full = namespace == null || name.contains(".") ? name : namespace + "." + name;
        names.spend(full.length());
        Named found = byName.getOrDefault(full, byName.get(name));
        if (found == null) {
            throw new IllegalArgumentException("the type " + full + " is not defined");
        }
        return found;
    }

    private Schema complete(Named named, int depth) {
        Schema schema = named.schema;
        if (schema.getType() == Schema.Type.RECORD && !named.begun) {
            named.begun = true;
            Map<String, Schema.Field> fields = new LinkedHashMap<>();
            for (JsonNode node : named.node.path("fields")) {
                Schema.Field field = field(node, type(node.path("type"), schema.getNamespace(), depth + 1));
                checkArgument(
                        fields.put(field.name(), field) == null,
                        "record %s has two fields named %s",
                        schema.getName(),
                        field.name());
            }
            schema.setFields(List.copyOf(fields.values()));
            allFields.addAll(fields.values());
        }
        return schema;
    }

    private static Schema.Field field(JsonNode node, Schema type) {
        JsonNode fallback = node.get("default");
        boolean real = type.getType() == Schema.Type.FLOAT || type.getType() == Schema.Type.DOUBLE;
        if (real && fallback != null && fallback.isTextual()) {
            fallback = new DoubleNode(Double.parseDouble(fallback.textValue()));
        }
        Schema.Field field = Accessor.createField(
                text(node, "name"),
                type,
                node.path("doc").textValue(),
                fallback,
                false,
                Schema.Field.Order.valueOf(
                        node.path("order").asText("ascending").toUpperCase(Locale.ROOT)));
        texts(node, "aliases").forEach(field::addAlias);
        addProperties(field, node, FIELD_KEYS::contains);
        return field;
    }

    /** A type may be defined again, if nothing about it changes. */
    private void checkDuplicates() {
        byNode.values().forEach(named -> complete(named, 0));
        for (Named named : byNode.values()) {
            String name = named.schema.getFullName();
            checkArgument(
                    named.schema.equals(Objects.requireNonNull(byName.get(name)).schema),
                    "the type %s has two definitions",
                    name);
        }
    }

    private Schema annotated(Schema schema, JsonNode node) {
        boolean symbols = schema.getType() == Schema.Type.ENUM;
        addProperties(schema, node, key -> TYPE_KEYS.contains(key) || (symbols && key.equals("default")));
        LogicalType logical = LogicalTypes.fromSchemaIgnoreInvalid(schema);
        if (logical != null) {
            logical.addToSchema(schema);
        }
        hasLogicalTypes |= !AvroLogical.meaning(schema).isEmpty();
        return schema;
    }

    private static void addProperties(JsonProperties target, JsonNode node, Predicate<String> reserved) {
        for (Map.Entry<String, JsonNode> member : node.properties()) {
            if (!reserved.test(member.getKey())) {
                target.addProp(member.getKey(), member.getValue());
            }
        }
    }

    private static String text(JsonNode node, String key) {
        checkArgument(node.path(key).isTextual(), "\"%s\" must be a string in %s", key, node);
        return node.path(key).textValue();
    }

    private static List<String> texts(JsonNode node, String key) {
        List<String> texts = new ArrayList<>();
        node.path(key).forEach(item -> texts.add(item.textValue()));
        checkArgument(
                !node.has(key) || (node.path(key).isArray() && !texts.contains(null)),
                "\"%s\" must be an array of strings in %s",
                key,
                node);
        return texts;
    }
}
