package dev.sluice.server.api;

import static dev.sluice.server.api.ApiException.invalid;

import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;

/** A checked name of the form {@code projects/PROJECT/COLLECTION/ID}. */
public record ResourceName(String project, String collection, String id) {
    public static final String TOPICS = "topics";
    public static final String SUBSCRIPTIONS = "subscriptions";
    public static final String SNAPSHOTS = "snapshots";
    public static final String SCHEMAS = "schemas";

    /** Stands for every project, in the calls that take it. */
    public static final String ALL_PROJECTS = "projects/-";

    /** What a subscription or a snapshot shows as its topic once that is deleted. */
    public static final String DELETED_TOPIC = "_deleted-topic_";

    private static final Pattern PROJECT = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._:-]{0,127}");
    private static final Pattern ID = Pattern.compile("(?!goog)[A-Za-z][A-Za-z0-9._~+%-]{2,254}");

    public static ResourceName topic(String field, String name) {
        return parse(field, name, TOPICS);
    }

    public static ResourceName subscription(String field, String name) {
        return parse(field, name, SUBSCRIPTIONS);
    }

    public static ResourceName snapshot(String field, String name) {
        return parse(field, name, SNAPSHOTS);
    }

    public static ResourceName schema(String field, String name) {
        return parse(field, name, SCHEMAS);
    }

    /** Of whichever of the four kinds it is. */
    public static ResourceName any(String field, String name) {
        String[] parts = name.split("/", 5);
        if (parts.length != 4
                || !Set.of(TOPICS, SUBSCRIPTIONS, SNAPSHOTS, SCHEMAS).contains(parts[2])) {
            throw invalid(
                    field, "must be the full name of a topic, subscription, snapshot or schema, but is '" + name + "'");
        }
        return parse(field, name, parts[2]);
    }

    public static ResourceName parse(String field, String name, String collection) {
        String[] parts = name.split("/", 5);
        if (parts.length != 4 || !parts[0].equals("projects") || !isProject(parts[1]) || !parts[2].equals(collection)) {
            throw invalid(field, "must look like projects/PROJECT/" + collection + "/ID, but is '" + name + "'");
        }
        if (!isId(parts[3])) {
            throw invalid(
                    field,
                    "must end in an id of 3 to 255 letters, digits and -_.~+% that opens with a letter and not with"
                            + " 'goog', but is '" + name + "'");
        }
        return new ResourceName(parts[1], collection, parts[3]);
    }

    /** The id in {@code projects/PROJECT}. */
    public static String project(String field, String name) {
        String[] parts = name.split("/", 3);
        if (parts.length != 2 || !parts[0].equals("projects") || !isProject(parts[1])) {
            throw invalid(field, "must look like projects/PROJECT, but is '" + name + "'");
        }
        return parts[1];
    }

    /** A name for a resource whose creator gave none. */
    public static ResourceName generated(String project, String collection) {
        return new ResourceName(project, collection, "generated-" + UUID.randomUUID());
    }

    /** What all names of a project's collection begin with. */
    public static String prefix(String project, String collection) {
        return "projects/" + project + "/" + collection + "/";
    }

    public static boolean isProject(String project) {
        return PROJECT.matcher(project).matches();
    }

    public static boolean isId(String id) {
        return ID.matcher(id).matches();
    }

    public String prefix() {
        return prefix(project, collection);
    }

    @Override
    public String toString() {
        return prefix() + id;
    }
}
