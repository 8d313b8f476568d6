package dev.sluice.internal.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.CheckpointFormat;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.checkpoint.CommitMetadata.Spill;
import dev.sluice.internal.port.SpillStore;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TimeoutException;

/** The spill topic, which all processes share. */
final class FakeSpillTopic implements SpillStore {
    private final World world;
    private final Map<Uuid, byte[]> spills = new HashMap<>();
    private final Map<String, ConsumerRecord<byte[], byte[]>> markers = new HashMap<>();
    private long written;

    FakeSpillTopic(World world) {
        this.world = world;
    }

    @Override
    public CompletableFuture<Spill> write(long floor, byte[] checkpoint) {
        if (world.strikes(Feature.FAILING_SPILLS, 0.5)) {
            return CompletableFuture.failedFuture(new TimeoutException("the spill was not confirmed"));
        }
        Uuid id = new Uuid(1, ++written);
        spills.put(id, checkpoint);
        return CompletableFuture.completedFuture(new Spill(floor, id, 0, written, written, 1));
    }

    @Override
    public void delete(Spill spill) {
        spills.remove(spill.id());
    }

    @Override
    public Lookup openLookup() {
        return spill -> spills.getOrDefault(spill.id(), new byte[0]);
    }

    @Override
    public CompletableFuture<?> put(byte[] key, byte[] value) {
        markers.put(new String(key, UTF_8), new ConsumerRecord<>("spills", 0, ++written, key, value));
        return CompletableFuture.completedFuture(true);
    }

    @Override
    public void readAll(Consumer<ConsumerRecord<byte[], byte[]>> action) {
        markers.values().forEach(action);
    }

    /** Returns the checkpoint that a commit holds or points at, or null if only its offset can be read. */
    Checkpoint decode(OffsetAndMetadata commit) {
        CommitMetadata metadata = CommitMetadata.read(commit.metadata(), commit.offset());
        if (metadata instanceof Spill spill && spills.containsKey(spill.id())) {
            return CheckpointFormat.read(spills.get(spill.id()));
        }
        return metadata instanceof CommitMetadata.Inline inline ? inline.checkpoint() : null;
    }
}
