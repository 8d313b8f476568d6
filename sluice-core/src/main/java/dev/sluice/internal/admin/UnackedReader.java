package dev.sluice.internal.admin;

import dev.sluice.Ordering;
import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.engine.KeyHash;
import dev.sluice.spi.RangeReader;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Reads the records of one partition that its checkpoint says are unacked. */
final class UnackedReader {
    private final Checkpoint checkpoint;
    private final AckLedger ledger;
    private final Ordering ordering;
    private final Map<Long, AckLedger.Parked> parked = new HashMap<>();

    /** The offsets below the frontier that may be unacked. */
    private final Ranges candidates;

    /** The given ordering is tried before the built-in ones. */
    UnackedReader(Checkpoint checkpoint, Ordering given) {
        this.checkpoint = checkpoint;
        ledger = checkpoint.ledger();
        ledger.parked().forEach(key -> parked.put(key.hash(), key));
        candidates = ledger.withParkedAsRanges().unacked();
        ordering = Stream.of(given, Ordering.KEY, Ordering.PARTITION, Ordering.NONE)
                .filter(each -> parked.isEmpty()
                        || Checkpoint.CheckpointScope.hashOf(each.toString())
                                == checkpoint.scope().ordering())
                .findFirst()
                .orElseThrow(() -> new SluiceException("it has parked keys under an ordering of the application's own,"
                        + " so only its members can tell which messages are unacked"));
    }

    void read(
            RangeReader reader,
            TopicPartition id,
            long from,
            long end,
            Predicate<ConsumerRecord<byte[], byte[]>> action) {
        reader.readSome(
                id,
                (offset, limit) -> Math.min(limit, nextCandidate(Math.max(from, offset))),
                end,
                record -> !isUnacked(record) || action.test(record));
    }

    private long nextCandidate(long offset) {
        return offset >= ledger.frontier() ? offset : candidates.ceiling(offset, ledger.frontier());
    }

    private boolean isUnacked(ConsumerRecord<byte[], byte[]> record) {
        long offset = record.offset();
        if (checkpoint.scope().cutoff().acks(offset, record.timestamp())) {
            return false;
        }
        if (offset >= ledger.frontier() || ledger.unacked().contains(offset)) {
            return true;
        }
        byte[] key = ordering.keyOf(record);
        AckLedger.Parked its = parked.get(key == null ? KeyHash.ofOffset(offset) : KeyHash.of(key));
        return its != null && its.from() <= offset && offset <= its.last();
    }
}
