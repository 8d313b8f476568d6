package dev.sluice.internal.port;

import org.apache.kafka.common.KafkaException;

/** Kafka has refused a commit, and a smaller one may pass. The cause is what the client threw. */
public final class CommitTooLarge extends KafkaException {
    private static final long serialVersionUID = 1L;

    /** Is true if one partition's metadata was too long, and false if the request as a whole may have been too large. */
    public final boolean ofMetadata;

    public final KafkaException original;

    public CommitTooLarge(boolean ofMetadata, KafkaException original) {
        super(original);
        this.ofMetadata = ofMetadata;
        this.original = original;
    }
}
