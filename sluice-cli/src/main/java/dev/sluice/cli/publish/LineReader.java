package dev.sluice.cli.publish;

import dev.sluice.cli.terminal.Progress;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Splits a stream into lines without decoding it. Drops line ends, UTF-8 byte-order marks and blank lines. */
final class LineReader {
    private static final byte[] UTF_8_MARK = {(byte) 0xEF, (byte) 0xBB, (byte) 0xBF};

    private final InputStream in;
    private final int maxMessage;
    private final int maxLength;

    /** Null if lines need not be text. */
    private final @Nullable TextValidator text;

    private byte[] buffer = new byte[1 << 16];
    private int start;
    private int end;
    private boolean atEnd;
    private boolean inOverlongLine;
    private long number;
    private volatile long bytesRead;

    LineReader(InputStream in, LineFormat format, int maxMessage, boolean raw) {
        this.in = in;
        this.maxMessage = maxMessage;
        maxLength = format.maxLine(maxMessage);
        text = raw ? null : new TextValidator();
    }

    /** The next line, or null after the last. After a {@link InvalidLineException} it goes on with the line that follows. */
    byte @Nullable [] next() throws IOException, InvalidLineException {
        while (true) {
            int lineEnd = findLineEnd();
            if (start == end) {
                return null;
            }
            int from = startsWith(UTF_8_MARK) ? start + UTF_8_MARK.length : start;
            int to = lineEnd > from && buffer[lineEnd - 1] == '\r' ? lineEnd - 1 : lineEnd;
            number++;
            start = Math.min(lineEnd + 1, end);
            if (to - from > maxLength) {
                inOverlongLine = lineEnd == end;
                throw new InvalidLineException(
                        "is longer than the topic's limit of " + Progress.count(maxMessage, "byte"));
            }
            // This is not an InvalidLineException, which could be skipped: other parts of a binary input would then
            // pass for text.
            if (text != null && !text.isText(buffer, from, to)) {
                throw new IOException("line " + number + " is not UTF-8 text. Unpack or convert the input, or use --raw"
                        + " to send each line's bytes as they are");
            }
            if (text != null && number == 1 && lineEnd == end && hasCarriageReturn(from, to)) {
                throw new IOException("its lines end with CR alone, so it would be one message. Convert it with"
                        + " tr '\\r' '\\n', or use --raw");
            }
            if (!isBlank(from, to)) {
                return Arrays.copyOfRange(buffer, from, to);
            }
        }
    }

    /**
     * Reads the rest of the input, and throws if a line is not text. It ignores lines that are too long, which {@link
     * #next} reports.
     */
    void checkRest() throws IOException {
        boolean more = true;
        while (more) {
            try {
                more = next() != null;
            } catch (InvalidLineException tooLong) {
                more = true;
            }
        }
    }

    /** The number of the line last read, counting from 1. */
    long number() {
        return number;
    }

    /** Safe to call from any thread. */
    long bytesRead() {
        return bytesRead;
    }

    // The index of the next line feed; or the end of the buffer, at the end of input or in a line that is too long.
    private int findLineEnd() throws IOException {
        int scanned = 0;
        while (true) {
            int index = start + scanned;
            while (index < end && buffer[index] != '\n') {
                index++;
            }
            if (inOverlongLine) {
                inOverlongLine = index == end && !atEnd;
                start = Math.min(index + 1, end);
                if (inOverlongLine) {
                    fill();
                }
                continue;
            }
            scanned = index - start;
            if (index < end || atEnd || scanned > maxLength + UTF_8_MARK.length + 1) {
                return index;
            }
            fill();
        }
    }

    private void fill() throws IOException {
        if (start > 0) {
            System.arraycopy(buffer, start, buffer, 0, end - start);
            end -= start;
            start = 0;
        } else if (end == buffer.length) {
            buffer = Arrays.copyOf(buffer, buffer.length * 2);
        }
        int count = in.read(buffer, end, buffer.length - end);
        if (count < 0) {
            atEnd = true;
        } else {
            end += count;
            long total = bytesRead + count;
            bytesRead = total;
        }
    }

    private boolean startsWith(byte[] mark) {
        return end - start >= mark.length && Arrays.equals(buffer, start, start + mark.length, mark, 0, mark.length);
    }

    private boolean hasCarriageReturn(int from, int to) {
        return IntStream.range(from, to).anyMatch(i -> buffer[i] == '\r');
    }

    private boolean isBlank(int from, int to) {
        for (int i = from; i < to; i++) {
            if (buffer[i] != ' ' && buffer[i] != '\t' && buffer[i] != '\r') {
                return false;
            }
        }
        return true;
    }
}
