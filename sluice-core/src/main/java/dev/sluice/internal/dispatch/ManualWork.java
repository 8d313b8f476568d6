package dev.sluice.internal.dispatch;

import dev.sluice.ManualHandler;
import dev.sluice.internal.engine.Entry;

/** The handler gets a handle, and returning settles nothing. */
public final class ManualWork<K, V> extends SingleWork<K, V> {
    private final ManualHandler<K, V> handler;

    public ManualWork(Desk desk, ManualHandler<K, V> handler) {
        super(desk, true);
        this.handler = handler;
    }

    @Override
    Single jobFor(Entry entry) {
        Handle<K, V> handle = new Handle<>(entry, desk);
        return new Single(handle) {
            private boolean handedOver;

            @Override
            void call() throws Exception {
                handedOver = true;
                handler.handle(handle);
            }

            @Override
            void succeed() {
                if (!handedOver) {
                    super.succeed();
                }
            }
        };
    }
}
