package dev.sluice;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.common.TopicPartition;

/** A listener that remembers what it heard, such as "assigned 2" for two partitions. */
class Events implements PartitionListener {
    private final List<String> heard = new CopyOnWriteArrayList<>();

    List<String> all() {
        return List.copyOf(heard);
    }

    @Override
    public void assigned(Subscriber subscriber, Set<TopicPartition> partitions) {
        heard.add("assigned " + partitions.size());
    }

    @Override
    public void revoked(Subscriber subscriber, Set<TopicPartition> partitions) {
        heard.add("revoked " + partitions.size());
    }

    @Override
    public void lost(Subscriber subscriber, Set<TopicPartition> partitions) {
        heard.add("lost " + partitions.size());
    }
}
