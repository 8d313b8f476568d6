package dev.sluice.server.kafka;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Links the appends of one key that are under way at the same time, so that none is sent after one has failed. Thread-safe. */
final class KeyChains {
    private final Map<Key, Chain> chains = new ConcurrentHashMap<>();

    private record Key(String kafkaTopic, ByteBuffer bytes) {}

    /** Appends of one key, each of which began before an earlier one had ended. */
    static final class Chain {
        private final Key key;
        private int members;
        private volatile boolean broken;

        private Chain(Key key) {
            this.key = key;
        }

        boolean isBroken() {
            return broken;
        }

        void markBroken() {
            broken = true;
        }
    }

    /** Each call must be followed by one of {@link #leave}. A broken chain lasts until all of its appends are answered. */
    Chain join(String kafkaTopic, byte[] key) {
        Chain[] joined = new Chain[1];
        chains.compute(new Key(kafkaTopic, ByteBuffer.wrap(key)), (same, last) -> {
            if (last != null && last.broken) {
                // It is not counted, or steady retries could keep the key broken for ever.
                joined[0] = new Chain(same);
                joined[0].markBroken();
                return last;
            }
            joined[0] = last == null ? new Chain(same) : last;
            joined[0].members++;
            return joined[0];
        });
        return joined[0];
    }

    void leave(Chain chain) {
        chains.computeIfPresent(chain.key, (same, last) -> last == chain && --chain.members == 0 ? null : last);
    }
}
