package dev.sluice.server.monitor;

import static dev.sluice.server.api.ApiException.invalid;
import static dev.sluice.server.api.ApiException.precondition;

import com.google.protobuf.Empty;
import com.google.protobuf.util.Timestamps;
import dev.sluice.DeadLetter;
import dev.sluice.DeadLetterQueue;
import dev.sluice.Description;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.SubscriptionRules;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.proto.DeadLetterRequest;
import dev.sluice.server.proto.ListDeadLettersResponse;
import dev.sluice.server.proto.ListDeadLettersResponse.Letter;
import dev.sluice.server.proto.ListRequest;
import dev.sluice.server.proto.RedriveRequest;
import dev.sluice.server.proto.RedriveResponse;
import dev.sluice.server.proto.SubscriptionStatus;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberRegistry;
import dev.sluice.server.topic.TopicDirectory;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lists and redrives dead letters, and dead-letters a message at an operator's request. The calls block. */
public final class DeadLetterAdmin {
    private static final Logger LOG = LoggerFactory.getLogger(DeadLetterAdmin.class);
    private static final Comparator<Letter> OLDEST_FIRST = Comparator.comparingLong(DeadLetterAdmin::writtenAt)
            .thenComparingLong(letter -> letter.getPreview().getOffset())
            .thenComparing(Letter::getId);

    private final SubscriptionLookup lookup;
    private final SubscriptionObserver observer;
    private final DeadLetterCounts counts;

    private final TopicDirectory topics;
    private final SubscriberFactory factory;
    private final SubscriberRegistry registry;

    public DeadLetterAdmin(
            SubscriptionLookup lookup,
            SubscriptionObserver observer,
            DeadLetterCounts counts,
            TopicDirectory topics,
            SubscriberFactory factory,
            SubscriberRegistry registry) {
        this.lookup = lookup;
        this.observer = observer;
        this.counts = counts;

        this.topics = topics;
        this.factory = factory;
        this.registry = registry;
    }

    public ListDeadLettersResponse list(ListRequest request) {
        int limit = Previews.limit(request);
        Optional<Letter> last = PageTokens.read(request.getPageToken(), DeadLetterAdmin::lastLetter);
        TargetSubscription target = lookup.named(request.getSubscription());
        DeadLetterQueue queue =
                target.entry().map(entry -> queue(attached(entry))).orElseGet(() -> libraryQueue(target));
        ListDeadLettersResponse.Builder response = ListDeadLettersResponse.newBuilder();
        // It holds one more than a page, which shows whether there is another page.
        PriorityQueue<Letter> newest = new PriorityQueue<>(OLDEST_FIRST);
        queue.forEach(letter -> {
            response.setTotal(response.getTotal() + 1);
            response.setWaiting(response.getWaiting() + (letter.state() == DeadLetter.State.WAITING ? 1 : 0));
            Letter shown = show(letter);
            if ((last.isEmpty() || OLDEST_FIRST.compare(shown, last.get()) < 0)
                    && newest.add(shown)
                    && newest.size() > limit + 1) {
                newest.remove();
            }
        });
        long bytes = 0;
        for (Letter letter : newest.stream().sorted(OLDEST_FIRST.reversed()).toList()) {
            int listed = response.getLettersCount();
            bytes += letter.getSerializedSize();
            if (listed == limit || (listed > 0 && bytes > Previews.PAGE_BYTES)) {
                response.setNextPageToken(token(response.getLetters(listed - 1)));
                break;
            }
            response.addLetters(letter);
        }
        return response.build();
    }

    private static Letter show(DeadLetter letter) {
        return Letter.newBuilder()
                .setId(letter.id())
                .setState(letter.state().name())
                .setAttempts(letter.attempts())
                .setError(Previews.cut(letter.error()))
                .setPreview(Previews.of(letter.record())
                        .setTopic(letter.partition().topic())
                        .setPartition(letter.partition().partition())
                        .setOffset(letter.offset()))
                .build();
    }

    private static long writtenAt(Letter letter) {
        return Timestamps.toMillis(letter.getPreview().getMessage().getPublishTime());
    }

    private static String token(Letter last) {
        return PageTokens.write(writtenAt(last) + " " + last.getPreview().getOffset() + " " + last.getId());
    }

    private static Letter lastLetter(String token) {
        List<String> fields = PageTokens.fields(token, 3);
        Letter.Builder letter = Letter.newBuilder().setId(fields.get(2));
        letter.getPreviewBuilder()
                .setOffset(Long.parseLong(fields.get(1)))
                .getMessageBuilder()
                .setPublishTime(Timestamps.fromMillis(Long.parseLong(fields.get(0))));
        return letter.build();
    }

    /** Adds the number of waiting letters if they have been counted, or says that the dead-letter topic has been deleted. */
    void addTo(SubscriptionStatus.Builder status, Observation seen) {
        String group = seen.target().group();
        Optional<SubscriptionEntry> entry = seen.target().entry();
        Optional<ResourceName> topic = entry.flatMap(found -> SubscriptionRules.deadLetterTopic(found.settings()));
        try {
            Optional<String> kafkaTopic = entry.isEmpty()
                    ? seen.libraryDeadLetterTopic()
                    : topic.flatMap(topics::find).map(found -> found.source().kafkaTopic());
            status.setDeadLetterTopicDeleted(topic.isPresent() && kafkaTopic.isEmpty());
            kafkaTopic.ifPresent(found -> counts.waiting(
                            group,
                            found,
                            () -> entry.map(this::queue)
                                    .orElseGet(() -> observer.admin().deadLetters(group, found)))
                    .ifPresent(status::setWaitingDeadLetters));
        } catch (KafkaException e) {
            LOG.debug(
                    "The dead-letter topic of {} could not be looked at",
                    seen.target().name(),
                    e);
        }
    }

    public RedriveResponse redrive(RedriveRequest request) {
        if (request.getAll() == (request.getIdsCount() > 0)) {
            throw invalid("ids or all", "must be given, and not both");
        }
        Set<String> ids = Set.copyOf(request.getIdsList());
        Predicate<DeadLetter> chosen = letter -> request.getAll() || ids.contains(letter.id());
        Function<DeadLetterQueue, DeadLetterQueue.Outcome> redrive =
                queue -> request.getAgain() ? queue.redriveAgain(chosen) : queue.redrive(chosen);
        TargetSubscription target = lookup.named(request.getSubscription());
        try {
            DeadLetterQueue.Outcome outcome = target.entry()
                    .map(entry -> redriveHosted(entry, redrive))
                    .orElseGet(() -> {
                        DeadLetterQueue queue = libraryQueue(target);
                        return Commands.refusing(() -> redrive.apply(queue));
                    });
            return RedriveResponse.newBuilder()
                    .setSent(outcome.sent().size())
                    .setSkipped(outcome.skipped().size())
                    .setGone(outcome.gone().size())
                    .build();
        } finally {
            counts.forget(target.group());
        }
    }

    private DeadLetterQueue.Outcome redriveHosted(
            SubscriptionEntry before, Function<DeadLetterQueue, DeadLetterQueue.Outcome> redrive) {
        // A redrive that is refused must not disturb the subscriber.
        deadLetterKafkaTopic(attached(before));
        return registry.whileStopped(before.resource(), () -> {
            SubscriptionEntry subscription = attached(before);
            factory.sinks().requirePositionInKafka(subscription);
            return redrive.apply(queue(subscription));
        });
    }

    public Empty deadLetter(DeadLetterRequest request) {
        TargetSubscription target = lookup.named(request.getSubscription());
        target.entry()
                .ifPresentOrElse(entry -> deadLetter(attached(entry), request), () -> deadLetter(target, request));
        counts.forget(target.group());
        return Empty.getDefaultInstance();
    }

    private void deadLetter(SubscriptionEntry subscription, DeadLetterRequest request) {
        deadLetterKafkaTopic(subscription);
        try {
            registry.subscriber(subscription.resource())
                    .deadLetter(
                            new TopicPartition(subscription.source().kafkaTopic(), request.getPartition()),
                            request.getOffset());
        } catch (IllegalArgumentException | IllegalStateException e) {
            throw precondition(e.getMessage() + ".");
        }
    }

    private void deadLetter(TargetSubscription library, DeadLetterRequest request) {
        Observation seen = observer.require(library);
        if (seen.description()
                .flatMap(Description::deadLetterTopic)
                .filter(SubscriptionLookup::isHidden)
                .isPresent()) {
            throw precondition("The server does not write to a dead-letter topic whose name opens with an underscore.");
        }
        List<String> topics = seen.kafkaTopics();
        if (request.getTopic().isEmpty() && topics.size() != 1) {
            throw invalid("topic", "must be given, because the subscription reads several");
        }
        TopicPartition partition = new TopicPartition(
                request.getTopic().isEmpty() ? topics.get(0) : request.getTopic(), request.getPartition());
        Commands.refusing(() -> observer.admin().deadLetter(library.group(), partition, request.getOffset()));
    }

    private SubscriptionEntry attached(SubscriptionEntry subscription) {
        return registry.attached(subscription.resource());
    }

    private DeadLetterQueue queue(SubscriptionEntry subscription) {
        return factory.fromOutside(subscription).deadLetters(deadLetterKafkaTopic(subscription));
    }

    private DeadLetterQueue libraryQueue(TargetSubscription library) {
        String topic = observer.require(library)
                .libraryDeadLetterTopic()
                .orElseThrow(() -> precondition("The subscription has no dead-letter topic."));
        return observer.admin().deadLetters(library.group(), topic);
    }

    private String deadLetterKafkaTopic(SubscriptionEntry subscription) {
        ResourceName topic = SubscriptionRules.deadLetterTopic(subscription.settings())
                .orElseThrow(() ->
                        precondition("The subscription has no dead-letter topic. Set its dead_letter_policy first."));
        return topics.find(topic)
                .orElseThrow(() -> precondition("The dead-letter topic, " + topic + ", has been deleted."))
                .source()
                .kafkaTopic();
    }
}
