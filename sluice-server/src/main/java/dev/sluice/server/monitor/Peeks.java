package dev.sluice.server.monitor;

import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.proto.ListRequest;
import dev.sluice.server.proto.PeekResponse;
import dev.sluice.server.subscriber.SubscriberFactory;
import dev.sluice.server.subscriber.SubscriberRegistry;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Shows unacked messages. It reads the Kafka topic from the subscription's last commit, so that no message is leased.
 * The calls block.
 */
public final class Peeks {
    private final SubscriptionLookup lookup;
    private final SubscriptionObserver observer;
    private final SubscriberFactory factory;
    private final SubscriberRegistry registry;

    public Peeks(
            SubscriptionLookup lookup,
            SubscriptionObserver observer,
            SubscriberFactory factory,
            SubscriberRegistry registry) {
        this.lookup = lookup;
        this.observer = observer;
        this.factory = factory;
        this.registry = registry;
    }

    public PeekResponse peek(ListRequest request) {
        PeekPage page = new PeekPage(Previews.limit(request), request.getPageToken());
        TargetSubscription target = lookup.named(request.getSubscription());
        if (target.entry().isEmpty()) {
            observer.require(target);
            Commands.refusing(() -> read(target, page, record -> true));
        } else {
            SubscriptionEntry entry = registry.attached(target.entry().get().resource());
            registry.commit(entry.resource());
            read(target, page, factory.admission(entry));
        }
        return page.response();
    }

    private PeekPage read(TargetSubscription target, PeekPage page, Predicate<ConsumerRecord<byte[], byte[]>> wanted) {
        observer.readUnacked(target, page.from(), record -> wanted.test(record) ? page.add(record) : page.skip(record));
        return page;
    }
}
