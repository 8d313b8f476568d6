package dev.sluice.server.sink.file;

import dev.sluice.server.kafka.Messages;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The messages' data, with a newline between one and the next. */
final class TextFormat implements Format {
    /** Not a BufferedOutputStream, which takes a lock for each write. */
    private final ByteBuffer buffer = ByteBuffer.allocate(64 << 10);

    private OutputStream out = OutputStream.nullOutputStream();
    private long size = -1;

    @Override
    public byte[] encode(ConsumerRecord<byte[], byte[]> record) {
        return Messages.data(record);
    }

    @Override
    public void begin(OutputStream to) {
        out = to;
    }

    @Override
    public long sizeWith(int bytes) {
        return size + 1 + bytes;
    }

    @Override
    public void append(byte[] data) throws IOException {
        if (buffer.remaining() <= data.length) {
            end();
        }
        if (size >= 0) {
            buffer.put((byte) '\n');
        }
        if (buffer.remaining() >= data.length) {
            buffer.put(data);
        } else {
            end();
            out.write(data);
        }
        size = sizeWith(data.length);
    }

    @Override
    public void end() throws IOException {
        out.write(buffer.array(), 0, buffer.position());
        buffer.clear();
    }
}
