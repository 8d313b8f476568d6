package dev.sluice.internal.dispatch;

import dev.sluice.Handler;
import dev.sluice.internal.engine.Entry;

/** Return acks, throw nacks. */
public final class BlockingWork<K, V> extends SingleWork<K, V> {
    private final Handler<K, V> handler;

    public BlockingWork(Desk desk, Handler<K, V> handler) {
        super(desk, false);
        this.handler = handler;
    }

    @Override
    Single jobFor(Entry entry) {
        return new Single(new Received<>(entry)) {
            @Override
            void call() throws Exception {
                handler.handle(message);
            }
        };
    }
}
