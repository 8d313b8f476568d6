package dev.sluice.server;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Duration;
import com.google.protobuf.FieldMask;
import com.google.protobuf.Message;
import com.google.pubsub.v1.BigQueryConfig;
import com.google.pubsub.v1.ExpirationPolicy;
import com.google.pubsub.v1.SchemaSettings;
import dev.sluice.server.api.ApiException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.LoggerFactory;

/**
 * Finds the settings in which a resource differs from its declaration. A setting that the declaration leaves out keeps
 * its value, at any depth, because resetting a longer retention to the default would lose messages.
 */
final class SettingsDiff {
    private static final Set<String> FIXED = Set.of("topic", "enable_message_ordering", "filter");

    /** The server gives a subscription these, declared or not. */
    private static final Set<String> FILLED_IN = Set.of(
            "Subscription.ack_deadline_seconds",
            "Subscription.message_retention_duration",
            "Subscription.expiration_policy",
            "Subscription.state",
            "Subscription.topic_message_retention_duration",
            "DeadLetterPolicy.max_delivery_attempts",
            "RetryPolicy.minimum_backoff",
            "RetryPolicy.maximum_backoff",
            "PushConfig.attributes",
            "BigQueryConfig.state",
            "CloudStorageConfig.max_duration",
            "CloudStorageConfig.state");

    private final String resource;
    private final FieldMask.Builder mask = FieldMask.newBuilder();

    private SettingsDiff(String resource) {
        this.resource = resource;
    }

    /** The mask of the update that is needed, if one is. */
    static Optional<FieldMask> fields(String resource, Message declared, Message found) {
        SettingsDiff diff = new SettingsDiff(resource);
        diff.compare("", declared, found);
        return Optional.of(diff.mask.build()).filter(mask -> mask.getPathsCount() > 0);
    }

    private void compare(String prefix, Message declared, Message found) {
        for (FieldDescriptor field : declared.getDescriptorForType().getFields()) {
            String path = prefix + field.getName();
            Object wanted = declared.getField(field);
            Object actual = found.getField(field);
            boolean given = isSet(declared, field);
            if (given == isSet(found, field) && same(wanted, actual)) {
                continue;
            }
            if (FIXED.contains(path)) {
                throw ApiException.precondition("its " + path + " is '" + actual + "', is declared as '" + wanted
                        + "', and cannot be changed. Delete the subscription, or declare it as it is.");
            }
            if (given && wanted instanceof Message parts && found.hasField(field) && !isOneValue(parts)) {
                compare(path + ".", parts, (Message) actual);
            } else if (given || isDisplaced(field, declared, found)) {
                mask.addPaths(path);
            } else if (!same(wanted, actual)
                    && !hasOtherChoice(field, declared)
                    && !FILLED_IN.contains(field.getContainingType().getName() + "." + field.getName())) {
                LoggerFactory.getLogger(SettingsDiff.class)
                        .warn(
                                "{} keeps its {}, which the declaration leaves out. Use the API to clear it.",
                                resource,
                                path);
            }
        }
    }

    private static boolean isSet(Message message, FieldDescriptor field) {
        return message.getAllFields().containsKey(field);
    }

    /** A policy with no ttl says "never", and does not leave the ttl out. */
    private static boolean isOneValue(Message value) {
        return value instanceof Duration || value instanceof ExpirationPolicy;
    }

    /** Setting one field of a oneof clears the others. */
    private static boolean hasOtherChoice(FieldDescriptor field, Message declared) {
        return field.getContainingOneof() != null && declared.hasOneof(field.getContainingOneof());
    }

    /** A table's rows follow one schema only, and a revision belongs to one schema. */
    private static boolean isDisplaced(FieldDescriptor field, Message declared, Message found) {
        if (declared instanceof BigQueryConfig table) {
            return field.getName().endsWith("_schema") && (table.getUseTopicSchema() || table.getUseTableSchema());
        }
        return declared instanceof SchemaSettings wanted
                && found instanceof SchemaSettings actual
                && field.getName().endsWith("_revision_id")
                && !wanted.getSchema().isEmpty()
                && !wanted.getSchema().equals(actual.getSchema());
    }

    /** The only lists here are the entries of maps, whose order means nothing. */
    private static boolean same(Object one, Object other) {
        return (one instanceof List<?> ones && other instanceof List<?> others)
                ? Set.copyOf(ones).equals(Set.copyOf(others))
                : one.equals(other);
    }
}
