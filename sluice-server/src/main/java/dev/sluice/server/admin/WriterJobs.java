package dev.sluice.server.admin;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.proto.WriteRequest;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * Runs the jobs that other servers send to the catalogue's writer, because only the writer may change Kafka's topics.
 * It blocks.
 */
public final class WriterJobs implements Consumer<WriteRequest> {
    private final TopicAdmin topics;
    private final KafkaTopics kafkaTopics;

    public WriterJobs(TopicAdmin topics, KafkaTopics kafkaTopics) {
        this.topics = topics;
        this.kafkaTopics = kafkaTopics;
    }

    @Override
    public void accept(WriteRequest job) {
        switch (job.getWorkCase()) {
            case CREATE_TOPIC -> topics.store(job.getCreateTopic());
            case DELETE_TOPIC -> topics.remove(ResourceName.topic("topic", job.getDeleteTopic()));
            case KEEP_LOG ->
                kafkaTopics.keep(
                        job.getKeepLog().getLog(),
                        Duration.ofMillis(job.getKeepLog().getRetentionMillis()));
            case RELEASE_LOG -> kafkaTopics.release(job.getReleaseLog());
            default ->
                throw ApiException.unavailable(
                        "The server that writes the catalogue is of an earlier release. Try again after the upgrade.");
        }
    }
}
