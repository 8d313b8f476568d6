package dev.sluice.internal.checkpoint;

import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** An immutable set of offsets, held as sorted half-open ranges that neither overlap nor touch. */
public final class Ranges {
    public static final Ranges EMPTY = new Ranges(new long[0]);

    /** The start and the end of each range in turn, strictly rising. */
    private final long[] bounds;

    private Ranges(long[] bounds) {
        this.bounds = bounds;
    }

    /** The offsets in {@code [start, end)}. */
    public static Ranges of(long start, long end) {
        return start < end ? new Ranges(new long[] {start, end}) : EMPTY;
    }

    public int count() {
        return bounds.length / 2;
    }

    public long start(int range) {
        return bounds[2 * range];
    }

    public long end(int range) {
        return bounds[2 * range + 1];
    }

    /** The first range that ends after the offset, or {@link #count()}. */
    int rangeFrom(long offset) {
        int found = Arrays.binarySearch(bounds, offset);
        return (found >= 0 ? found + 1 : -found - 1) / 2;
    }

    public LongStream stream() {
        return IntStream.range(0, count())
                .mapToObj(range -> LongStream.range(start(range), end(range)))
                .flatMapToLong(range -> range);
    }

    public boolean contains(long offset) {
        return ceiling(offset, -1) == offset;
    }

    /** The lowest member at or above the offset. */
    public long ceiling(long offset, long ifNone) {
        int range = rangeFrom(offset);
        return range == count() ? ifNone : Math.max(offset, start(range));
    }

    /** How many members lie in {@code [from, to)}. */
    public long size(long from, long to) {
        long size = 0;
        for (int i = rangeFrom(from); i < count() && start(i) < to; i++) {
            size += Math.max(0, Math.min(end(i), to) - Math.max(start(i), from));
        }
        return size;
    }

    /** Writes each bound as its distance from the one before, and the first from a floor. */
    void write(Envelope.Writer out, long floor) {
        out.varLong(count());
        for (int i = 0; i < bounds.length; i++) {
            out.varLong(bounds[i] - (i == 0 ? floor : bounds[i - 1]));
        }
    }

    static Ranges read(Envelope.Reader in, long floor, long limit) {
        Builder ranges = new Builder();
        long end = floor;
        for (int left = in.count(); left > 0; left--) {
            long start = end + in.varLong(limit - end);
            end = start + in.varLong(limit - start);
            ranges.add(start, end);
        }
        return ranges.build();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Ranges ranges && Arrays.equals(bounds, ranges.bounds);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bounds);
    }

    @Override
    public String toString() {
        return Arrays.toString(bounds);
    }

    /** Collects ranges in any order. They may overlap. */
    public static final class Builder {
        private long[] starts = new long[16];
        private long[] ends = new long[16];
        private int count;

        public void add(long start, long end) {
            if (start >= end) {
                return;
            }
            if (count > 0 && ends[count - 1] == start) {
                ends[count - 1] = end;
                return;
            }
            if (count == starts.length) {
                starts = Arrays.copyOf(starts, count * 2);
                ends = Arrays.copyOf(ends, count * 2);
            }
            starts[count] = start;
            ends[count++] = end;
        }

        /** Adds the members of the set that lie in {@code [from, to)}. */
        public void add(Ranges ranges, long from, long to) {
            for (int i = ranges.rangeFrom(from); i < ranges.count(); i++) {
                add(Math.max(ranges.start(i), from), Math.min(ranges.end(i), to));
            }
        }

        public static <K> Map<K, Ranges> buildAll(Map<K, Builder> builders) {
            return builders.entrySet().stream()
                    .collect(Collectors.toMap(
                            Map.Entry::getKey, entry -> entry.getValue().build()));
        }

        public Ranges build() {
            // A union does not depend on which start came with which end, so the two can be sorted apart.
            Arrays.sort(starts, 0, count);
            Arrays.sort(ends, 0, count);
            long[] bounds = new long[2 * count];
            int length = 0;
            for (int i = 0; i < count; i++) {
                if (length == 0 || starts[i] > bounds[length - 1]) {
                    bounds[length] = starts[i];
                    length += 2;
                }
                bounds[length - 1] = ends[i];
            }
            return new Ranges(Arrays.copyOf(bounds, length));
        }
    }
}
