package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A handler that acks everything and remembers it. */
final class Seen implements Handler<String, String> {
    private final Queue<Message<String, String>> messages = new ConcurrentLinkedQueue<>();

    /** The values that {@link TestTopic#publish(int, IntFunction)} gives to this range of its messages. */
    static List<String> numbers(int from, int to) {
        return IntStream.range(from, to).mapToObj(String::valueOf).toList();
    }

    @Override
    public void handle(Message<String, String> message) {
        messages.add(message);
    }

    List<Message<String, String>> messages() {
        return List.copyOf(messages);
    }

    List<String> values() {
        return messages.stream().map(Message::value).toList();
    }

    /** Each of the numbers below the count came exactly once, and each key's came in order. */
    void assertOnceAndInKeyOrder(int count) {
        assertThat(values().stream().sorted(Comparator.comparingInt(Integer::parseInt)))
                .isEqualTo(numbers(0, count));
        messages.stream()
                .collect(Collectors.groupingBy(Message::key, Collectors.mapping(Message::offset, Collectors.toList())))
                .forEach((key, offsets) -> assertThat(offsets).as(key).isSorted());
    }
}
