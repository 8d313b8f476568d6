package dev.sluice.server.sink.file;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The content of one file. Not thread-safe. */
interface Format {
    /** This format if its file can hold all of the message, and otherwise one for a new file that can. */
    default Format fitting(ConsumerRecord<byte[], byte[]> record) {
        return this;
    }

    /** Throws for a message that the format cannot hold. */
    byte[] encode(ConsumerRecord<byte[], byte[]> record);

    void begin(OutputStream out) throws IOException;

    /** At least the size that the file would have if this many encoded bytes were its last. */
    long sizeWith(int bytes);

    void append(byte[] encoded) throws IOException;

    /** Writes out all that it has buffered. */
    void end() throws IOException;
}
