package dev.sluice.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/**
 * Writes a dead letter as one record or, if the topic rejects that record as too large, as several.
 *
 * <p>To split it, the original is packed by {@link LetterContent}, so that it can be cut anywhere, whichever field is
 * large. Each part's value is a slice of the packed bytes. Its headers say where the dead letter came from, and end
 * with {@code sluice.part}, as {@code FROM-TO/TOTAL}. A slice that is rejected is halved, so the topic's limit need not
 * be known.
 */
public final class LetterParts {
    public static final String HEADER = "sluice.part";

    /**
     * A longer key is left off the parts, because it could leave no room for a value. The packed bytes still hold it.
     */
    private static final int LONGEST_KEY = 1024;

    /** Writes one record. */
    public interface Sender {
        CompletionStage<?> send(byte @Nullable [] key, byte @Nullable [] value, List<Header> headers);
    }

    private final LetterContent original;
    private final List<Header> origin;

    /** @param origin the headers that a dead letter adds */
    public LetterParts(LetterContent original, List<Header> origin) {
        this.original = original;
        this.origin = origin;
    }

    /**
     * Sends the parts in order, each once the one before is confirmed. Every send but the first runs on the executor.
     */
    public CompletionStage<?> write(Sender sender, Executor executor) {
        List<Header> headers = new ArrayList<>(original.headers);
        headers.addAll(origin);
        return unlessTooLarge(sender.send(original.key, original.value, headers), executor, () -> {
            byte[] packed = original.pack();
            return writeHalves(packed, 0, packed.length, sender, executor);
        });
    }

    private CompletionStage<Boolean> writeHalves(byte[] packed, int from, int to, Sender sender, Executor executor) {
        int middle = (from + to) >>> 1;
        return writePart(packed, from, middle, sender, executor)
                .thenComposeAsync(sent -> writePart(packed, middle, to, sender, executor), executor);
    }

    private CompletionStage<Boolean> writePart(byte[] packed, int from, int to, Sender sender, Executor executor) {
        List<Header> headers = new ArrayList<>(origin);
        headers.add(new RecordHeader(HEADER, (from + "-" + to + "/" + packed.length).getBytes(UTF_8)));
        byte[] key = original.key != null && original.key.length <= LONGEST_KEY ? original.key : null;
        CompletionStage<?> sent = sender.send(key, Arrays.copyOfRange(packed, from, to), headers);
        return to - from < 2
                ? sent.thenApply(result -> true)
                : unlessTooLarge(sent, executor, () -> writeHalves(packed, from, to, sender, executor));
    }

    private static CompletionStage<Boolean> unlessTooLarge(
            CompletionStage<?> sent, Executor executor, Supplier<CompletionStage<Boolean>> otherwise) {
        return sent.thenApply(result -> true)
                .exceptionallyCompose(failure -> KafkaErrors.isTooLarge(Throwables.unwrap(failure))
                        ? CompletableFuture.completedFuture(true).thenComposeAsync(unused -> otherwise.get(), executor)
                        : CompletableFuture.failedFuture(failure));
    }
}
