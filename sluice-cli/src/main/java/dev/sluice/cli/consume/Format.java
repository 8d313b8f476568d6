package dev.sluice.cli.consume;

import dev.sluice.Message;
import java.io.IOException;
import java.io.OutputStream;

/** How a message is written out, with no line end. */
@FunctionalInterface
interface Format {
    /** The value's bytes, and none for a tombstone. */
    Format VALUE = (message, out) -> {
        byte[] value = message.value();
        if (value != null) {
            out.write(value);
        }
    };

    void write(Message<byte[], byte[]> message, OutputStream out) throws IOException;
}
