package dev.sluice.bench.library;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/**
 * Checks order and counts of {@linkplain Stamp stamped} messages, with a byte for each outside the heap. Thread-safe as
 * far as the contender orders the calls of one key, which is what it checks.
 */
public final class Tally {
    private final ByteBuffer done;
    private final boolean ordered;
    private final LongAdder ordinary = new LongAdder();
    private final LongAdder marked = new LongAdder();
    private final LongAdder misordered = new LongAdder();
    private final LongAdder repeats = new LongAdder();

    private Tally(ByteBuffer done, boolean ordered) {
        this.done = done;
        this.ordered = ordered;
    }

    public static Tally inMemory(int messages, boolean ordered) {
        return new Tally(ByteBuffer.allocateDirect(messages), ordered);
    }

    /** A tally that remembers what is done through {@code kill -9}. Its counts begin at zero. */
    public static Tally inFile(Path file, int messages) throws IOException {
        try (FileChannel channel = FileChannel.open(file, CREATE, READ, WRITE)) {
            return new Tally(channel.map(FileChannel.MapMode.READ_WRITE, 0, messages), true);
        }
    }

    /** Call when work on the message begins: its key's previous message must be done by now. */
    public void begin(byte[] value) {
        int previous = Stamp.previous(value);
        if (previous != Stamp.NONE && done.get(previous) == 0 && ordered) {
            misordered.increment();
        }
    }

    public void finish(byte[] value) {
        int number = Stamp.number(value);
        if (done.get(number) != 0) {
            repeats.increment();
        } else {
            done.put(number, (byte) 1);
            (Stamp.isMarked(value) ? marked : ordinary).increment();
        }
    }

    /** How many different messages were finished. */
    public long count() {
        return ordinary.sum() + marked.sum();
    }

    long marked() {
        return marked.sum();
    }

    public long repeats() {
        return repeats.sum();
    }

    /** How many messages no process has finished. */
    public long missing() {
        return IntStream.range(0, done.capacity())
                .filter(number -> done.get(number) == 0)
                .count();
    }

    /** Waits until this many different messages are finished, and checks their order. */
    public void awaitExactly(long messages) throws InterruptedException {
        Progress.awaitFirst(this::count);
        Progress.await(this::count, messages, Duration.ofMinutes(1));
        if (count() != messages) {
            throw new IllegalStateException(count() + " of " + messages + " messages arrived");
        }
        requireOrderAndNoRepeats();
    }

    public void requireOrder() {
        if (misordered.sum() > 0) {
            throw new IllegalStateException(misordered.sum() + " messages overtook an earlier one of their key");
        }
    }

    public void requireOrderAndNoRepeats() {
        requireOrder();
        if (repeats() > 0) {
            throw new IllegalStateException(repeats() + " messages came twice");
        }
    }
}
