package dev.sluice.server.monitor;

import static dev.sluice.server.api.ApiException.invalid;
import static dev.sluice.server.api.ApiException.precondition;

import com.google.protobuf.Empty;
import dev.sluice.DeadLetter;
import dev.sluice.DeadLetterQueue;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.SubscriptionRules;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.SubscriptionGroups;
import dev.sluice.server.proto.DeadLetterRequest;
import dev.sluice.server.proto.ListDeadLettersResponse;
import dev.sluice.server.proto.ListDeadLettersResponse.Letter;
import dev.sluice.server.proto.ListRequest;
import dev.sluice.server.proto.RedriveRequest;
import dev.sluice.server.proto.RedriveResponse;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.kafka.common.TopicPartition;

/** Lists dead letters, sends them again, and makes one by hand. Its calls block. */
public final class DeadLetterAdmin {
    private static final Comparator<Letter> OLDEST_FIRST =
            Comparator.comparing(Letter::getPreview, Previews.OLDEST_FIRST);

    private final Parts parts;

    public DeadLetterAdmin(Parts parts) {
        this.parts = parts;
    }

    public ListDeadLettersResponse list(ListRequest request) {
        int limit = Previews.limit(request);
        ListDeadLettersResponse.Builder response = ListDeadLettersResponse.newBuilder();
        PriorityQueue<Letter> newest = new PriorityQueue<>(OLDEST_FIRST);
        queue(attached(request.getSubscription())).forEach(letter -> {
            response.setTotal(response.getTotal() + 1);
            response.setWaiting(response.getWaiting() + (letter.state() == DeadLetter.State.WAITING ? 1 : 0));
            newest.add(Letter.newBuilder()
                    .setId(letter.id())
                    .setState(letter.state().name())
                    .setAttempts(letter.attempts())
                    .setError(Previews.cut(letter.error()))
                    .setPreview(Previews.of(letter.record())
                            .setPartition(letter.partition().partition())
                            .setOffset(letter.offset()))
                    .build());
            if (newest.size() > limit) {
                newest.remove();
            }
        });
        return response.addAllLetters(
                        newest.stream().sorted(OLDEST_FIRST.reversed()).toList())
                .build();
    }

    public RedriveResponse redrive(RedriveRequest request) {
        if (request.getAll() == (request.getIdsCount() > 0)) {
            throw invalid("ids or all", "must be given, and not both");
        }
        Set<String> ids = Set.copyOf(request.getIdsList());
        Predicate<DeadLetter> chosen = letter -> request.getAll() || ids.contains(letter.id());
        SubscriptionEntry before = attached(request.getSubscription());
        // A redrive that is refused must not disturb the subscriber.
        deadLetterLog(before);
        DeadLetterQueue.Outcome outcome = parts.feeds().whileStopped(before.resource(), () -> {
            SubscriptionEntry subscription = attached(request.getSubscription());
            parts.subscribers().couriers().requirePositionInKafka(subscription);
            SubscriptionGroups.vacate(parts.admin(), subscription.group());
            DeadLetterQueue queue = queue(subscription);
            DeadLetterQueue.Outcome done = request.getAgain() ? queue.redriveAgain(chosen) : queue.redrive(chosen);
            parts.catalog().change(parts.subscribers().copyPosition(subscription));
            return done;
        });
        return RedriveResponse.newBuilder()
                .setSent(outcome.sent().size())
                .setSkipped(outcome.skipped().size())
                .setGone(outcome.gone().size())
                .build();
    }

    public Empty deadLetter(DeadLetterRequest request) {
        SubscriptionEntry subscription = attached(request.getSubscription());
        deadLetterLog(subscription);
        try {
            parts.feeds()
                    .subscriber(subscription.resource())
                    .deadLetter(
                            new TopicPartition(subscription.source().log(), request.getPartition()),
                            request.getOffset());
        } catch (IllegalArgumentException | IllegalStateException e) {
            throw precondition(e.getMessage() + ".");
        }
        return Empty.getDefaultInstance();
    }

    private SubscriptionEntry attached(String name) {
        return parts.feeds().attached(Inspection.name(name));
    }

    private DeadLetterQueue queue(SubscriptionEntry subscription) {
        return parts.subscribers().fromOutside(subscription).deadLetters(deadLetterLog(subscription));
    }

    private String deadLetterLog(SubscriptionEntry subscription) {
        ResourceName topic = SubscriptionRules.deadLetterTopic(subscription.settings())
                .orElseThrow(() ->
                        precondition("The subscription has no dead-letter topic. Set its dead_letter_policy first."));
        return parts.topics().require(topic).source().log();
    }
}
