package dev.sluice.server.schema;

import com.google.common.hash.Hashing;
import java.util.Arrays;

/** Finds a key that a JSON map has twice. It keeps hashes, because a set of the keys would take ten times their bytes. */
final class MapKeys {
    private long[] hashes = new long[4];
    private int count;

    void add(String key) {
        if (count == hashes.length) {
            hashes = Arrays.copyOf(hashes, 2 * count);
        }
        hashes[count++] = Hashing.sipHash24().hashUnencodedChars(key).asLong();
    }

    void requireDistinct() {
        Arrays.sort(hashes, 0, count);
        for (int i = 1; i < count; i++) {
            if (hashes[i] == hashes[i - 1]) {
                throw new Mismatch("has the same key twice");
            }
        }
    }
}
