package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** Numbered messages through the subscription "once", each checked as it arrives. One thread may publish while one pulls. */
final class Payments {
    private final AtomicInteger numbers = new AtomicInteger();

    /** The key of each confirmed publish for which no ack has been sent. An ack whose reply was lost may have counted. */
    private final TreeMap<Integer, String> owed = new TreeMap<>();

    private final Set<Integer> ackSent = new HashSet<>();
    private final Set<Integer> ackConfirmed = new HashSet<>();
    private final Set<Integer> leased = new HashSet<>();
    private final Map<String, Integer> latest = new HashMap<>();

    int publishToEach(Api api, int keys) throws Exception {
        for (int key = 0; key < keys; key++) {
            publish(api, "account-" + key);
        }
        return keys;
    }

    void publish(Api api, String key) throws Exception {
        List<Integer> batch = Stream.generate(numbers::incrementAndGet).limit(5).toList();
        api.publish("payments", key, batch);
        synchronized (this) {
            batch.stream().filter(number -> !ackSent.contains(number)).forEach(number -> owed.put(number, key));
        }
    }

    JsonNode pull(Api api) throws Exception {
        JsonNode messages = api.pull("once", 20);
        messages.forEach(this::check);
        return messages;
    }

    int pullAndAck(Api api) throws Exception {
        JsonNode messages = pull(api);
        List<Integer> batch = messages.valueStream().map(Api::number).toList();
        synchronized (this) {
            ackSent.addAll(batch);
            batch.forEach(owed::remove);
        }
        api.ack("once", messages);
        synchronized (this) {
            ackConfirmed.addAll(batch);
        }
        return batch.size();
    }

    /** After a crash, each key starts again from its first unacked message. */
    synchronized void forgetLeases() {
        leased.clear();
        latest.clear();
    }

    synchronized int confirmedAcks() {
        return ackConfirmed.size();
    }

    synchronized int unsettled() {
        return owed.size();
    }

    private synchronized void check(JsonNode message) {
        int number = Api.number(message);
        String key = message.at("/message/orderingKey").asText();
        assertThat(ackConfirmed.contains(number))
                .as("%d came after its ack", number)
                .isFalse();
        if (key.equals("held") && leased.contains(number)) {
            // On a slow machine the lease that is never acked can lapse before the kill.
            latest.remove(key);
        }
        assertThat(number).as("the order of %s", key).isGreaterThan(latest.getOrDefault(key, 0));
        assertThat(owed.headMap(number).entrySet())
                .as("what %d overtook", number)
                .noneMatch(earlier -> earlier.getValue().equals(key) && !leased.contains(earlier.getKey()));
        latest.put(key, number);
        leased.add(number);
    }
}
