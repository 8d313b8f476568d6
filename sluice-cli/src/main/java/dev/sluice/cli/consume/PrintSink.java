package dev.sluice.cli.consume;

import dev.sluice.Delivery;
import dev.sluice.Poller;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** Prints a line for each message, many in one write, and acks them once that write has succeeded. */
final class PrintSink implements MessageSink {
    static final int BATCH = 1_000;
    static final int BATCH_BYTES = 64 << 10;

    private final ByteArrayOutputStream lines = new ByteArrayOutputStream();
    private final Poller<byte[], byte[]> poller;
    private final MessageFormatter format;
    private final OutputStream out;

    PrintSink(Poller<byte[], byte[]> poller, MessageFormatter format, OutputStream out) {
        this.poller = poller;
        this.format = format;
        this.out = out;
    }

    @Override
    public void drain(long count) throws IOException {
        for (long left = count; left > 0; ) {
            List<Delivery<byte[], byte[]>> batch =
                    poller.pollAsync((int) Math.min(left, BATCH), BATCH_BYTES).join();
            try {
                print(batch);
            } catch (IOException e) {
                batch.forEach(Delivery::release);
                throw e;
            }
            batch.forEach(Delivery::ack);
            left -= batch.size();
        }
    }

    private void print(List<Delivery<byte[], byte[]>> batch) throws IOException {
        lines.reset();
        for (var message : batch) {
            format.write(message, lines);
            lines.write('\n');
        }
        lines.writeTo(out);
    }
}
