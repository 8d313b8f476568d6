package dev.sluice.server.fetch;

import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/** Where one subscriber is in one partition. It is for that subscriber's fetcher, except that a {@link PartitionCache} answers its waits. */
final class PartitionCursor {
    final PartitionCache cache;
    Uuid topicId = Uuid.ZERO_UUID;
    volatile boolean paused;

    /** It is -1 until the first seek. The cache reads it, to drop what every cursor has passed. */
    volatile long offset = -1;

    int epoch = -1;

    /** It has waited long to reread its partition, and has got nothing since. */
    boolean overdue;

    /** Set while the cache owes it an answer, so that polls need not ask again. */
    volatile boolean waiting;

    // The answer to its last wait. The cache's lock guards these.

    @Nullable
    Chunk chunk;

    @Nullable
    KafkaException failure;

    private final Runnable wake;

    PartitionCursor(PartitionCache cache, Runnable wake) {
        this.cache = cache;
        this.wake = wake;
    }

    /** Ends its wait. With neither a chunk nor a failure, it only asks again. */
    void answer(@Nullable Chunk fetched, @Nullable KafkaException thrown) {
        chunk = fetched;
        failure = thrown;
        waiting = false;
        wake.run();
    }
}
