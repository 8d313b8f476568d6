package dev.sluice.cli.consume;

import dev.sluice.Message;
import java.io.IOException;
import java.io.OutputStream;

/** Writes one message as text, with no line end. */
@FunctionalInterface
interface MessageFormatter {
    /** The value's bytes, and none for a tombstone. */
    MessageFormatter VALUE = (message, out) -> {
        byte[] value = message.value();
        if (value != null) {
            out.write(value);
        }
    };

    void write(Message<byte[], byte[]> message, OutputStream out) throws IOException;
}
