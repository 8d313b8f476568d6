package dev.sluice.internal.admin;

import dev.sluice.internal.engine.LaneEntry;
import dev.sluice.spi.RangeReader;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/** Looks up the first record from an offset on, and remembers it, because a subscription that stands still is asked about again. Thread-safe. */
final class FirstRecords {
    private static final int REMEMBERED = 50_000;

    record First(long offset, long timestamp, String key) {}

    private record Place(Uuid topicId, int partition, long from) {}

    private final Map<Place, First> known = Collections.synchronizedMap(new LinkedHashMap<>(16, 0.75f, true) {
        private static final long serialVersionUID = 1L;

        @Override
        protected boolean removeEldestEntry(Map.Entry<Place, First> eldest) {
            return size() > REMEMBERED;
        }
    });

    /** Returns the first record in {@code [from, to)}, if there is one. */
    Optional<First> find(RangeReader reader, Uuid topicId, TopicPartition partition, long from, long to) {
        Place place = new Place(topicId, partition.partition(), from);
        Optional<First> first = Optional.ofNullable(known.get(place))
                .or(() -> reader.first(partition, from, to)
                        .map(record -> new First(record.offset(), record.timestamp(), LaneEntry.keyText(record))));
        first.ifPresent(found -> known.put(place, found));
        return first.filter(found -> found.offset() < to);
    }
}
