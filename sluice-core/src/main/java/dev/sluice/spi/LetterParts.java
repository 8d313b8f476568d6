package dev.sluice.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/**
 * Writes a dead letter as one record or, if its topic refuses that for its size, as several.
 *
 * <p>The original's headers and then the bytes of its value are numbered from zero. A part holds a stretch of them, then the
 * headers that say where the letter came from, and last {@code sluice.part}, as {@code FROM-TO/TOTAL}. A stretch that is
 * refused is halved, so the topic's limit need not be known.
 */
public final class LetterParts {
    public static final String HEADER = "sluice.part";

    /** Writes one record under the original's key. */
    public interface Sender {
        CompletionStage<?> send(byte @Nullable [] value, List<Header> headers);
    }

    private final byte @Nullable [] value;
    private final List<Header> original;
    private final List<Header> origin;
    private final int total;

    /**
     * @param original the failed message's headers
     * @param origin the headers that a dead letter adds
     */
    public LetterParts(byte @Nullable [] value, List<Header> original, List<Header> origin) {
        this.value = value;
        this.original = original;
        this.origin = origin;
        total = original.size() + (value == null ? 0 : value.length);
    }

    /** Sends the parts in order, each once the one before is confirmed. All but the first try run on the executor. */
    public CompletionStage<?> write(Sender sender, Executor executor) {
        return write(0, total, sender, executor);
    }

    private CompletionStage<Object> write(int from, int to, Sender sender, Executor executor) {
        return send(from, to, sender).<Object>thenApply(sent -> to).exceptionallyCompose(failure -> {
            if (to - from < 2 || !isTooLarge(failure)) {
                return CompletableFuture.failedFuture(failure);
            }
            int middle = (from + to) >>> 1;
            return CompletableFuture.completedFuture(from)
                    .thenComposeAsync(start -> write(start, middle, sender, executor), executor)
                    .thenComposeAsync(sent -> write(middle, to, sender, executor), executor);
        });
    }

    private CompletionStage<?> send(int from, int to, Sender sender) {
        int count = original.size();
        List<Header> headers = new ArrayList<>(original.subList(Math.min(from, count), Math.min(to, count)));
        headers.addAll(origin);
        if (to - from == total) {
            return sender.send(value, headers);
        }
        headers.add(new RecordHeader(HEADER, (from + "-" + to + "/" + total).getBytes(UTF_8)));
        return sender.send(
                value == null ? null : Arrays.copyOfRange(value, Math.max(0, from - count), Math.max(0, to - count)),
                headers);
    }

    private static boolean isTooLarge(Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        return cause instanceof RecordTooLargeException || cause instanceof RecordBatchTooLargeException;
    }
}
