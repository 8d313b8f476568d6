package dev.sluice.internal.coordinator;

import dev.sluice.PartitionListener;
import dev.sluice.Subscriber;
import dev.sluice.internal.runtime.Problems;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/** Calls the application's partition listener, which hears of a partition leaving only if it heard of it coming. */
public final class PartitionEvents {
    private interface Event {
        void tell(Subscriber subscriber, Set<TopicPartition> partitions) throws Exception;
    }

    private final PartitionListener listener;
    private final Subscriber subscriber;
    private final Problems problems;
    private final Set<TopicPartition> announced = new HashSet<>();

    public PartitionEvents(PartitionListener listener, Subscriber subscriber, Problems problems) {
        this.listener = listener;
        this.subscriber = subscriber;
        this.problems = problems;
    }

    void assigned(Set<TopicPartition> partitions) {
        tell(listener::assigned, partitions.stream().filter(announced::add).toList());
    }

    void revoked(Set<TopicPartition> partitions) {
        tell(listener::revoked, partitions.stream().filter(announced::remove).toList());
    }

    void lost(Set<TopicPartition> partitions) {
        tell(listener::lost, partitions.stream().filter(announced::remove).toList());
    }

    private void tell(Event event, List<TopicPartition> partitions) {
        try {
            if (!partitions.isEmpty()) {
                event.tell(subscriber, Set.copyOf(partitions));
            }
        } catch (Exception | AssertionError e) {
            problems.warn("the partition listener threw", e);
        }
    }
}
