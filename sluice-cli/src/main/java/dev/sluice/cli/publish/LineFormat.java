package dev.sluice.cli.publish;

import java.io.IOException;
import java.util.List;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Makes a message of one line of input. */
@FunctionalInterface
interface LineFormat {
    /** The whole line is the value. */
    LineFormat VALUE = line -> new Content(null, line, List.of());

    @SuppressWarnings("ArrayRecordComponent") // The bytes are only passed on.
    record Content(byte @Nullable [] key, byte @Nullable [] value, List<Header> headers) {}

    Content read(byte[] line) throws InvalidLineException, IOException;

    /** Returns a length beyond which no line can make a message of this size. */
    default int maxLine(int maxMessage) {
        return maxMessage;
    }
}
