package dev.sluice.server.subscriber;

import com.google.common.base.Ascii;
import dev.sluice.DeadLetter;
import dev.sluice.DeadLetterSink;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.kafka.KafkaTopicWriter;
import dev.sluice.server.kafka.Messages;
import dev.sluice.server.topic.Publishing;
import dev.sluice.spi.LetterContent;
import dev.sluice.spi.LetterParts;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletionStage;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/** Publishes a subscription's dead letters anew, with the attributes that Google adds and those that a redrive needs. */
record DeadLetterPublisher(
        Publishing publishing, ResourceName subscription, String group, ResourceName topic, boolean export)
        implements DeadLetterSink {
    private static final String PREFIX = "CloudPubSubDeadLetterSource";
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd'T'HH:mm:ss.SSSxxx", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    @Override
    public CompletionStage<?> write(ConsumerRecord<byte[], byte[]> record, int attempts, String error) {
        List<Header> headers = new ArrayList<>(Arrays.asList(record.headers().toArray()));
        // The error is cut so that it fits an attribute, should the letter be published again.
        List<Header> origin =
                new ArrayList<>(DeadLetter.headers(group, record, attempts, Ascii.truncate(error, 300, "...")));
        headers.removeIf(header -> header.key().startsWith(PREFIX)
                || origin.stream().anyMatch(own -> own.key().equals(header.key())));
        origin.add(Messages.header(PREFIX + "DeliveryCount", String.valueOf(attempts)));
        origin.add(Messages.header(PREFIX + "Subscription", subscription.id()));
        origin.add(Messages.header(PREFIX + "SubscriptionProject", subscription.project()));
        origin.add(Messages.header(
                PREFIX + "TopicPublishTime", TIME.format(Instant.ofEpochMilli(Messages.publishMillis(record)))));
        if (export) {
            origin.add(Messages.header(PREFIX + "DeliveryErrorMessage", Ascii.truncate(error, 300, "...")));
        }
        return new LetterParts(new LetterContent(record.key(), record.value(), headers), origin)
                .write(
                        (key, value, all) -> publishing.forward(topic, key, new KafkaTopicWriter.Payload(value, all)),
                        Runnable::run);
    }
}
