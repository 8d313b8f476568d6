package dev.sluice.server.monitor;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import dev.sluice.server.proto.PeekResponse;
import dev.sluice.server.proto.Preview;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Collects the oldest records of several partitions, which are read one after another. Its token holds the next offset of each
 * partition, so pages neither skip nor repeat a message.
 */
final class PeekPage {
    /** A filter may drop nearly everything, so a page ends early in a partition of which it has dropped this many. */
    private static final int SKIPS_PER_PARTITION = 20_000;

    /** The rank is the latest timestamp in the partition so far, which keeps a partition in order even where its timestamps fall. */
    private record Candidate(long rank, TopicPartition partition, Preview preview) {}

    private static final Comparator<Candidate> OLDEST_FIRST = Comparator.comparingLong(Candidate::rank)
            .thenComparingLong(candidate -> candidate.preview().getOffset())
            .thenComparing(candidate -> candidate.partition().toString());

    private final int limit;
    private final Map<TopicPartition, Long> from;
    private final Map<TopicPartition, Long> readUpTo;
    private final Map<TopicPartition, Long> firstLeftOut = new HashMap<>();
    private final Map<TopicPartition, Long> ranks = new HashMap<>();
    private final Map<TopicPartition, Integer> skips = new HashMap<>();
    private final NavigableSet<Candidate> oldest = new TreeSet<>(OLDEST_FIRST);
    private Optional<Candidate> oldestLeftOut = Optional.empty();
    private long bytes;

    PeekPage(int limit, String token) {
        this.limit = limit;
        from = PageTokens.read(token, PeekPage::offsets).orElse(Map.of());
        readUpTo = new HashMap<>(from);
    }

    Map<TopicPartition, Long> from() {
        return from;
    }

    /** Returns whether a later record of its partition could still be on the page. */
    boolean add(ConsumerRecord<byte[], byte[]> record) {
        TopicPartition partition = pass(record);
        Candidate added = new Candidate(
                ranks.merge(partition, record.timestamp(), Math::max),
                partition,
                Previews.of(record).build());
        oldest.add(added);
        bytes += added.preview().getSerializedSize();
        while (isOverfull()) {
            Candidate newest = Objects.requireNonNull(oldest.pollLast());
            bytes -= newest.preview().getSerializedSize();
            firstLeftOut.merge(newest.partition(), newest.preview().getOffset(), Math::min);
            oldestLeftOut =
                    Stream.concat(oldestLeftOut.stream(), Stream.of(newest)).min(OLDEST_FIRST);
        }
        return !firstLeftOut.containsKey(partition);
    }

    /** A small message that would fit must not pass a large one that did not. */
    private boolean isOverfull() {
        return oldest.size() > limit
                || (oldest.size() > 1 && bytes > Previews.PAGE_BYTES)
                || oldestLeftOut
                        .filter(leftOut -> !oldest.isEmpty() && OLDEST_FIRST.compare(oldest.last(), leftOut) > 0)
                        .isPresent();
    }

    /** For a record that is no message of the subscription. Returns whether to read on in its partition. */
    boolean skip(ConsumerRecord<byte[], byte[]> record) {
        TopicPartition partition = pass(record);
        if (skips.merge(partition, 1, Integer::sum) >= SKIPS_PER_PARTITION) {
            firstLeftOut.putIfAbsent(partition, record.offset() + 1);
        }
        return !firstLeftOut.containsKey(partition);
    }

    private TopicPartition pass(ConsumerRecord<byte[], byte[]> record) {
        TopicPartition partition = new TopicPartition(record.topic(), record.partition());
        readUpTo.put(partition, record.offset() + 1);
        return partition;
    }

    PeekResponse response() {
        Map<TopicPartition, Long> next = new HashMap<>(readUpTo);
        next.putAll(firstLeftOut);
        return PeekResponse.newBuilder()
                .addAllMessages(oldest.stream().map(Candidate::preview).toList())
                .setNextPageToken(firstLeftOut.isEmpty() ? "" : PageTokens.write(text(next)))
                .build();
    }

    /** It names each topic once, as in {@code orders 0=17,1=4;refunds 0=9}, because the token travels in a URL. */
    private static String text(Map<TopicPartition, Long> offsets) {
        Map<String, String> byTopic = offsets.entrySet().stream()
                .collect(Collectors.groupingBy(
                        each -> each.getKey().topic(),
                        Collectors.mapping(
                                each -> each.getKey().partition() + "=" + each.getValue(), Collectors.joining(","))));
        return Joiner.on(';').withKeyValueSeparator(' ').join(byTopic);
    }

    private static Map<TopicPartition, Long> offsets(String text) {
        Map<TopicPartition, Long> offsets = new HashMap<>();
        Splitter.on(';')
                .withKeyValueSeparator(' ')
                .split(text)
                .forEach((topic, partitions) -> Splitter.on(',')
                        .withKeyValueSeparator('=')
                        .split(partitions)
                        .forEach((partition, offset) -> offsets.put(
                                new TopicPartition(topic, Integer.parseInt(partition)), Long.parseLong(offset))));
        return offsets;
    }
}
