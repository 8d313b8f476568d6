package dev.sluice.server.monitor;

import dev.sluice.server.admin.Parts;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.proto.ListRequest;
import dev.sluice.server.proto.PeekResponse;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Shows unacked messages by reading the log beside the subscription's last commit, so its subscriber is not touched. The calls block. */
public final class Peeks {
    private final Parts parts;
    private final SubscriptionLookup lookup;
    private final SubscriptionObserver observer;

    Peeks(Parts parts, SubscriptionLookup lookup, SubscriptionObserver observer) {
        this.parts = parts;
        this.lookup = lookup;
        this.observer = observer;
    }

    public PeekResponse peek(ListRequest request) {
        PeekPage page = new PeekPage(Previews.limit(request), request.getPageToken());
        TargetSubscription target = lookup.named(request.getSubscription());
        if (target.entry().isEmpty()) {
            observer.require(target);
            Commands.refusing(() -> read(target, page, record -> true));
        } else {
            SubscriptionEntry entry =
                    parts.registry().attached(target.entry().get().resource());
            parts.registry().commit(entry.resource());
            read(target, page, parts.subscribers().admission(entry));
        }
        return page.response();
    }

    private PeekPage read(TargetSubscription target, PeekPage page, Predicate<ConsumerRecord<byte[], byte[]>> wanted) {
        observer.readUnacked(target, page.from(), record -> wanted.test(record) ? page.add(record) : page.skip(record));
        return page;
    }
}
