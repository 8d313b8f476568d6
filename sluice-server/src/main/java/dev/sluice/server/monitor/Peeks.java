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
    private final Targets targets;
    private final Observer observer;

    Peeks(Parts parts, Targets targets, Observer observer) {
        this.parts = parts;
        this.targets = targets;
        this.observer = observer;
    }

    public PeekResponse peek(ListRequest request) {
        PeekPage page = new PeekPage(Previews.limit(request), request.getPageToken());
        Target target = targets.named(request.getSubscription());
        if (target.entry().isEmpty()) {
            observer.require(target);
            Commands.refusing(() -> read(target, page, record -> true));
        } else {
            SubscriptionEntry entry =
                    parts.feeds().attached(target.entry().get().resource());
            parts.feeds().commit(entry.resource());
            read(target, page, parts.subscribers().admission(entry));
        }
        return page.response();
    }

    private PeekPage read(Target target, PeekPage page, Predicate<ConsumerRecord<byte[], byte[]>> wanted) {
        observer.readUnacked(target, page.from(), record -> wanted.test(record) ? page.add(record) : page.skip(record));
        return page;
    }
}
