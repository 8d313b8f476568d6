package dev.sluice.internal.port;

import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;

/** Writes dead letters to their topic. Both methods may block for some seconds. */
public interface RecordSink {
    /** Creates the topic unless it is there. */
    void ensureTopic(String topic);

    /** Every failure goes to the future. */
    CompletableFuture<RecordMetadata> send(ProducerRecord<byte[], byte[]> record);
}
