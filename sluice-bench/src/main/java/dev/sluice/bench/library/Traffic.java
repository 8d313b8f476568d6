package dev.sluice.bench.library;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Sends {@linkplain Stamp stamped} messages at an even rate, each at once and with its time of sending. */
public final class Traffic implements AutoCloseable {
    public static final int PARTITIONS = 8;
    public static final int RATE = 5_000;
    private static final int KEYS = 1_000;

    private final KafkaProducer<byte[], byte[]> producer;
    private final String topic;
    private final byte[] value = new byte[100];
    private int sent;

    public Traffic(String kafka, String topic) {
        producer = Clients.producer(kafka, Map.of("linger.ms", 0));
        this.topic = topic;
    }

    /** The {@link System#nanoTime} at which this was sent. */
    public static long sentAt(byte[] value) {
        return ByteBuffer.wrap(value).getLong(Stamp.BYTES);
    }

    static int partition(byte[] value) {
        return Stamp.number(value) % PARTITIONS;
    }

    public static int messagesIn(Duration time, int rate) {
        return Math.toIntExact(time.toMillis() * rate / 1000);
    }

    /** Sends this many more, unless told to stop sooner. */
    public void send(int messages, int rate, boolean marked, BooleanSupplier running) {
        long start = System.nanoTime();
        for (int i = 0; i < messages && running.getAsBoolean(); i++) {
            LockSupport.parkNanos(start + i * 1_000_000_000L / rate - System.nanoTime());
            Stamp.write(value, sent, sent < KEYS ? Stamp.NONE : sent - KEYS, marked);
            ByteBuffer.wrap(value).putLong(Stamp.BYTES, System.nanoTime());
            var unused = producer.send(
                    new ProducerRecord<>(topic, partition(value), Clients.key(sent % KEYS), value),
                    (written, error) -> {
                        if (error != null) {
                            error.printStackTrace();
                        }
                    });
            sent++;
        }
    }

    /** Sends one message to each partition, each after the one before is confirmed. */
    public void open() {
        for (int i = 0; i < PARTITIONS; i++) {
            send(1, RATE, false, () -> true);
            producer.flush();
        }
    }

    public int sent() {
        return sent;
    }

    @Override
    public void close() {
        producer.close();
    }
}
