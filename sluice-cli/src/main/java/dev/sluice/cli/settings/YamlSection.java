package dev.sluice.cli.settings;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/**
 * A node of a YAML file. The caller asks for the shape that it expects, and any other shape is refused with its line
 * number.
 */
public final class YamlSection {
    private static final Set<String> NOTHING = Set.of("", "~", "null", "Null", "NULL");

    private final YamlFile file;
    private final String name;
    private final String place;
    private final Node node;

    YamlSection(YamlFile file, String name, String place, Node node) {
        this.file = file;
        this.name = name;
        this.place = place;
        this.node = node;
    }

    /** The entries of a mapping whose keys the user chooses. */
    public Map<String, YamlSection> entries() {
        if (isEmpty()) {
            return Map.of();
        }
        if (!(node instanceof MappingNode mapping)) {
            throw refuse(name + " must hold lines of the form 'key: value', with a space after the colon and no dash");
        }
        Map<String, YamlSection> entries = new LinkedHashMap<>();
        for (NodeTuple entry : mapping.getValue()) {
            String at = file.place(entry.getKeyNode().getStartMark());
            if (!(entry.getKeyNode() instanceof ScalarNode key)) {
                throw new InvalidSettingException(at, "a key must be a plain name");
            }
            // YAML reads all of {name=secret} as a key, so such a key is not shown.
            String shown = key.getValue().matches("[^=:\\s]+") ? key.getValue() : "this key";
            YamlSection earlier = entries.put(key.getValue(), new YamlSection(file, shown, at, entry.getValueNode()));
            if (earlier != null) {
                throw new InvalidSettingException(at, "'" + shown + "' is repeated from " + earlier.place);
            }
        }
        return entries;
    }

    /** The entries of a mapping that may have only these keys. */
    public Map<String, YamlSection> entries(Collection<String> known) {
        Map<String, YamlSection> entries = entries();
        entries.forEach((key, entry) -> {
            if (!known.contains(key)) {
                throw entry.refuse(KeySuggestions.unknown(key, known));
            }
        });
        return entries;
    }

    /** The value under a key that this mapping must have. */
    public SettingValue require(String key) {
        YamlSection entry = entries().get(key);
        if (entry == null) {
            throw refuse(name + " needs the key '" + key + "'");
        }
        return entry.value();
    }

    public List<YamlSection> items() {
        if (isEmpty()) {
            return List.of();
        }
        if (!(node instanceof SequenceNode list)) {
            throw refuse(name + " must be a list, with '- ' before each item");
        }
        return list.getValue().stream()
                .map(item -> new YamlSection(file, "an item of " + name, file.place(item.getStartMark()), item))
                .toList();
    }

    public SettingValue value() {
        if (node.getTag().getValue().startsWith("!")) {
            throw refuse("the value of " + name + " begins with '!', so it must be in quotes");
        }
        if (isEmpty()) {
            throw refuse(name + " needs a value");
        }
        if (!(node instanceof ScalarNode scalar)) {
            throw refuse(name + " takes one value, not a list or keys");
        }
        return file.expand(scalar.getValue(), place);
    }

    SettingValue path() {
        SettingValue value = value();
        return new SettingValue(file.resolve(value.text()).toString(), value.written(), place);
    }

    public InvalidSettingException refuse(String problem) {
        return new InvalidSettingException(place, problem);
    }

    private boolean isEmpty() {
        return node instanceof ScalarNode scalar && scalar.isPlain() && NOTHING.contains(scalar.getValue());
    }
}
