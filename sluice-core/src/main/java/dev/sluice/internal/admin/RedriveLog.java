package dev.sluice.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.DeadLetter.State;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.kafka.KafkaConnection;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.StateTopic;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongPredicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * Records in a compacted topic which of a subscription's dead letters have been redriven. Committed offsets would not do, because they
 * can expire before the letters.
 *
 * <p>A record's key is the group, the dead-letter topic's id and the letter's id. Its value begins with a version. Nothing fences a
 * write, so each redrive notes its beginning under a key of its own, where one that comes late can replace nothing.
 */
final class RedriveLog {
    private static final String SENT = "1:sent";

    /** It is followed by the id of a redrive, which the group's commits hold if that redrive took effect. */
    private static final String BEGUN = "2:begun:";

    private static final Pattern KEY = Pattern.compile("[\\w-]{22}/\\d+-\\d+(@\\d+)?");

    private final KafkaConnection kafka;
    private final String topic;
    private final String prefix;

    RedriveLog(KafkaConnection kafka) {
        this.kafka = kafka;
        topic = kafka.context.config.redriveTopic;
        prefix = kafka.context.settings.name + "/";
    }

    /** Returns the states by the letters' ids. A letter with no record is waiting, and an unknown value means in doubt. */
    Map<String, State> read(Uuid letterTopic, GroupState state) {
        String start = prefix + letterTopic + "/";
        Set<String> committed = committedRedrives(state);
        Map<String, State> states = new HashMap<>();
        values().forEach((key, value) -> {
            if (key.startsWith(start)) {
                states.merge(letterKey(key).substring(start.length()), state(value, committed), RedriveLog::furthest);
            }
        });
        return states;
    }

    private static Set<String> committedRedrives(GroupState state) {
        return state.reports().values().stream()
                .map(report -> BEGUN + report.commands().redrive())
                .collect(Collectors.toSet());
    }

    private static State state(String value, Set<String> committed) {
        return value.equals(SENT) || committed.contains(value)
                ? State.SENT
                : value.startsWith(BEGUN) ? State.WAITING : State.IN_DOUBT;
    }

    private static State furthest(State one, State other) {
        return one == State.SENT || other == State.WAITING ? one : other;
    }

    private String letterKey(String key) {
        // The group's name may hold any character.
        int redriveAt = key.indexOf('@', prefix.length());
        return redriveAt < 0 ? key : key.substring(0, redriveAt);
    }

    /** Returns the latest value of each of this subscription's keys. */
    private Map<String, String> values() {
        Map<String, String> values = new HashMap<>();
        kafka.admin
                .describe(topic)
                .ifPresent(found -> kafka.withReader(reader -> {
                    reader.readAll(found, record -> {
                        String key = record.key() == null ? "" : new String(record.key(), UTF_8);
                        if (key.startsWith(prefix)
                                && KEY.matcher(key.substring(prefix.length())).matches()) {
                            values.compute(
                                    key,
                                    (unused, before) ->
                                            record.value() == null ? null : new String(record.value(), UTF_8));
                        }
                    });
                    return values;
                }));
        return values;
    }

    /**
     * Runs a redrive that has no record in the command topic. Its letters first get a new id, which the action must commit with its
     * effect. If the caller dies meanwhile, the commits therefore show whether the letters were sent. Returns what the action does: whether it committed.
     */
    boolean around(Command.Redrive redrive, GroupState state, LongPredicate commit) {
        long id = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
        Set<String> committed = committedRedrives(state);
        Map<String, String> values = values();
        Map<String, String> changes = new HashMap<>();
        // The commit replaces the id of the last such redrive, so what that one left open is closed first.
        values.forEach((key, value) -> {
            if (committed.contains(value) && !SENT.equals(values.get(letterKey(key)))) {
                changes.put(letterKey(key), SENT);
            }
        });
        keys(redrive).forEach(key -> changes.put(key + "@" + id, BEGUN + id));
        write(changes, redrive);
        if (!commit.test(id)) {
            return false;
        }
        markSent(redrive);
        return true;
    }

    void markSent(Command.Redrive redrive) {
        write(keys(redrive).collect(Collectors.toMap(key -> key, key -> SENT)), redrive);
    }

    private Stream<String> keys(Command.Redrive redrive) {
        return redrive.letters().entrySet().stream()
                .flatMap(letters -> letters.getValue().stream()
                        .mapToObj(offset -> prefix + redrive.letterTopic() + "/" + letters.getKey() + "-" + offset));
    }

    /** Returns once Kafka has confirmed every value. */
    private void write(Map<String, String> values, Command.Redrive redrive) {
        kafka.admin.ensure(
                StateTopic.redrives(kafka.context.config.given),
                () -> redrive.partitions().stream()
                        .map(TopicPartition::topic)
                        .distinct()
                        .toList());
        values.entrySet().stream()
                .map(each -> kafka.send(new ProducerRecord<>(
                        topic, each.getKey().getBytes(UTF_8), each.getValue().getBytes(UTF_8))))
                .toList()
                .forEach(KafkaAdmin::await);
    }
}
