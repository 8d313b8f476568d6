package dev.sluice.internal.engine;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Computes the hash that identifies a lane. Checkpoints store these hashes, so they must never change. Two keys that collide only take turns, and
 * lose nothing.
 */
public final class KeyHash {
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long GOLDEN = 0x9E3779B97F4A7C15L;

    private KeyHash() {}

    public static long of(byte[] key) {
        long hash = GOLDEN * (key.length + 1L);
        int at = 0;
        for (; at + Long.BYTES <= key.length; at += Long.BYTES) {
            hash = mix(hash ^ (long) WORDS.get(key, at));
        }
        long rest = 0;
        for (; at < key.length; at++) {
            rest = rest << 8 | (key[at] & 0xFF);
        }
        return mix(hash + rest);
    }

    /**
     * A message with no key gets a lane to itself, which spares the engine a second kind of message. Unmixed, so that
     * neighbours in the log are neighbours in the {@link LaneTable}.
     */
    public static long ofOffset(long offset) {
        return offset;
    }

    /** The finaliser of SplitMix64. */
    private static long mix(long value) {
        long z = (value ^ (value >>> 30)) * 0xBF58476D1CE4E5B9L;
        z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
        return z ^ (z >>> 31);
    }
}
