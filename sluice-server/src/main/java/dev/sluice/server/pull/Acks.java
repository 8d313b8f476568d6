package dev.sluice.server.pull;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.Empty;
import com.google.pubsub.v1.AcknowledgeRequest;
import com.google.pubsub.v1.ModifyAckDeadlineRequest;
import dev.sluice.PollingSubscriber;
import dev.sluice.Receipt;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.subscriber.ActiveSubscriber;
import dev.sluice.server.subscriber.SubscriberRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Acks and deadline changes, from any connection. Thread-safe, and never blocks. */
public final class Acks {
    private static final int MAX_REQUEST_BYTES = 512 << 10;

    private final Catalog catalog;
    private final SubscriberRegistry registry;
    private final KafkaHealth kafka;

    /** Ids that are known to be one subscription's, with what they stand for. */
    record Batch(SubscriptionEntry subscription, List<String> ids, List<AckIds.Parsed> parsed) {}

    private interface Action {
        CompletableFuture<List<Receipt.Result>> apply(
                PollingSubscriber<byte[], byte[]> subscriber, List<Receipt> receipts);
    }

    public Acks(Catalog catalog, SubscriberRegistry registry, KafkaHealth kafka) {
        this.catalog = catalog;
        this.registry = registry;
        this.kafka = kafka;
    }

    public CompletableFuture<Empty> acknowledge(AcknowledgeRequest request) {
        return reply(ack(parse(request, request.getSubscription(), request.getAckIdsList())));
    }

    public CompletableFuture<Empty> modifyAckDeadline(ModifyAckDeadlineRequest request) {
        int seconds = Fields.between(
                "ack_deadline_seconds", request.getAckDeadlineSeconds(), 0, Fields.LONGEST_DEADLINE_SECONDS);
        return reply(extend(parse(request, request.getSubscription(), request.getAckIdsList()), seconds));
    }

    static Batch parse(SubscriptionEntry subscription, String field, List<String> ids) {
        AckIds codec = AckIds.of(subscription);
        List<AckIds.Parsed> parsed = new ArrayList<>(ids.size());
        for (String id : ids) {
            AckIds.Parsed one = codec.decode(id);
            if (one == null) {
                throw invalid(field, "holds an id that this subscription did not issue: '" + id + "'");
            }
            parsed.add(one);
        }
        return new Batch(subscription, ids, parsed);
    }

    CompletableFuture<AckResults> ack(Batch batch) {
        return settle(batch, PollingSubscriber::ack);
    }

    CompletableFuture<AckResults> extend(Batch batch, int seconds) {
        return settle(batch, (subscriber, receipts) -> subscriber.extend(receipts, Duration.ofSeconds(seconds)));
    }

    private Batch parse(com.google.protobuf.Message request, String subscription, List<String> ids) {
        ResourceName name = ResourceName.subscription("subscription", subscription);
        if (ids.isEmpty()) {
            throw invalid("ack_ids", "must not be empty");
        }
        Fields.atMostBytes("The request with its ack_ids", request.getSerializedSize(), MAX_REQUEST_BYTES);
        return parse(catalog.require(Kind.SUBSCRIPTION, name), "ack_ids", ids);
    }

    private CompletableFuture<AckResults> settle(Batch batch, Action action) {
        if (batch.ids().isEmpty()) {
            return CompletableFuture.completedFuture(AckResults.SUCCESS);
        }
        ResourceName name = batch.subscription().resource();
        if (batch.subscription().settings().getEnableExactlyOnceDelivery()) {
            kafka.requireUp();
            return registry.open(name)
                    .thenCompose(active -> settleDurably(active, batch, action))
                    .orTimeout(KafkaSettings.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        }
        // With no subscriber there is no lease to settle, and the message comes again as after any late ack.
        return registry.running(name)
                .map(active -> action.apply(active.subscriber(), current(active, batch))
                        .handle((results, lost) -> AckResults.SUCCESS))
                .orElseGet(() -> CompletableFuture.completedFuture(AckResults.SUCCESS));
    }

    private static CompletableFuture<AckResults> settleDurably(ActiveSubscriber active, Batch batch, Action action) {
        if (active.isClosed()) {
            throw ApiException.unavailable("The subscription is restarting. Try again.");
        }
        List<Receipt> receipts = current(active, batch);

        return action.apply(active.subscriber(), receipts).thenApply(results -> {
            Map<Receipt, Receipt.Result> failed = new HashMap<>();
            for (int i = 0; i < results.size(); i++) {
                if (results.get(i) != Receipt.Result.DONE) {
                    failed.put(receipts.get(i), results.get(i));
                }
            }
            return failed.isEmpty() && receipts.size() == batch.ids().size()
                    ? AckResults.SUCCESS
                    : failures(active, batch, failed);
        });
    }

    private static AckResults failures(ActiveSubscriber active, Batch batch, Map<Receipt, Receipt.Result> failed) {
        Map<String, Receipt.Result> failures = new HashMap<>();
        for (int i = 0; i < batch.ids().size(); i++) {
            AckIds.Parsed parsed = batch.parsed().get(i);
            Receipt.Result result =
                    isCurrent(active, batch, parsed) ? failed.get(parsed.receipt()) : Receipt.Result.STALE;
            if (result != null) {
                failures.put(batch.ids().get(i), result);
            }
        }
        return new AckResults(failures);
    }

    /** The receipts but for those from before a seek. */
    private static List<Receipt> current(ActiveSubscriber active, Batch batch) {
        active.touch();
        List<Receipt> receipts = new ArrayList<>(batch.parsed().size());
        for (AckIds.Parsed parsed : batch.parsed()) {
            if (isCurrent(active, batch, parsed)) {
                receipts.add(parsed.receipt());
            }
        }
        return receipts;
    }

    private static boolean isCurrent(ActiveSubscriber active, Batch batch, AckIds.Parsed parsed) {
        return parsed.epoch() == active.plan().epoch()
                && batch.subscription().incarnation() == active.plan().incarnation();
    }

    private static CompletableFuture<Empty> reply(CompletableFuture<AckResults> settling) {
        return settling.thenApply(settlement -> {
            settlement.orThrow();
            return Empty.getDefaultInstance();
        });
    }
}
