package dev.sluice.bench.library;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.bench.harness.Lab;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/**
 * Describes a topic of {@linkplain Stamp stamped} messages and fills it, the same way every time. Unless told otherwise:
 * 8 partitions, 100-byte values and 100,000 keys drawn evenly. Key n lies in partition n modulo their number.
 */
public final class Dataset {
    /** The header that marked messages have in a {@linkplain #labelled labelled} topic. */
    public static final String MARK = "mark";

    private static final int MESSAGES_PER_TRANSACTION = 10_000;

    private final int fullSize;
    private int partitions = 8;
    private int valueBytes = 100;
    private int keys = 100_000;
    private boolean zipf;
    private int markedKeys;
    private int markedEvery;
    private String compression = "none";
    private boolean transactional;
    private int headers;
    private boolean labelled;

    /** A topic that is ready to read. */
    public record Filled(String kafka, String topic, int messages, int marked) implements Serializable {}

    public Dataset(int messages) {
        fullSize = messages;
    }

    public Dataset partitions(int count) {
        partitions = count;
        return this;
    }

    public Dataset valueBytes(int bytes) {
        valueBytes = bytes;
        return this;
    }

    /** Zero means no keys. With as many keys as messages, each has its own. */
    public Dataset keys(int count) {
        keys = count;
        return this;
    }

    /** Draws keys by Zipf's law with exponent 1, and marks the hottest. */
    public Dataset zipf() {
        zipf = true;
        markedKeys = 1;
        return this;
    }

    /** Marks the first few keys, which take turns at every n-th message, beginning with the first. */
    public Dataset marking(int count, int every) {
        markedKeys = count;
        markedEvery = every;
        return this;
    }

    public Dataset compression(String codec) {
        compression = codec;
        return this;
    }

    public Dataset transactional() {
        transactional = true;
        return this;
    }

    public Dataset headers(int count) {
        headers = count;
        return this;
    }

    public Dataset labelled() {
        labelled = true;
        return this;
    }

    /** Fills the topic, unless the lab's data folder already has it. */
    public Filled in(Lab lab) throws Exception {
        int messages = lab.pace().count(fullSize);
        String topic = Lab.KEPT
                + "n%d-p%d-v%d-k%d-z%b-m%dx%d-%s-t%b-h%d%s"
                        .formatted(
                                messages,
                                partitions,
                                valueBytes,
                                keys,
                                zipf,
                                markedKeys,
                                markedEvery,
                                compression,
                                transactional,
                                headers,
                                labelled ? "-labelled" : "");
        // Written last, so that an interrupted fill is done again.
        Path receipt = lab.data().resolve(topic + ".marked");
        if (!Files.exists(receipt)) {
            long start = System.nanoTime();
            if (lab.admin().listTopics().names().get().contains(topic)) {
                lab.admin().deleteTopics(List.of(topic)).all().get();
            }
            var newTopic = new NewTopic(topic, partitions, (short) 1).configs(Map.of("retention.ms", "-1"));
            lab.admin().createTopics(List.of(newTopic)).all().get();
            Files.writeString(receipt, String.valueOf(fill(lab.kafka(), topic, messages)));
            System.err.printf("filled %,d messages (%.1f s)%n", messages, (System.nanoTime() - start) / 1e9);
        }
        return new Filled(lab.kafka(), topic, messages, Integer.parseInt(Files.readString(receipt)));
    }

    private int fill(String kafka, String topic, int messages) throws Exception {
        var random = new SplittableRandom(1);
        IntUnaryOperator keyOf = keyChooser(random);
        int[] last = new int[keys];
        Arrays.fill(last, Stamp.NONE);
        // The producer copies a value before send returns, so one array serves them all.
        byte[] value = new byte[valueBytes];
        random.nextBytes(value);
        List<Header> extra = IntStream.range(0, headers)
                .<Header>mapToObj(n -> new RecordHeader("header-" + n, ("value-" + n).getBytes(UTF_8)))
                .toList();
        List<Header> mark = labelled ? List.of(new RecordHeader(MARK, new byte[] {'1'})) : extra;
        var failure = new AtomicReference<Exception>();
        Callback noteFailure = (written, error) -> failure.compareAndSet(null, error);
        int marked = 0;
        try (KafkaProducer<byte[], byte[]> producer = Clients.producer(kafka, producerSettings(topic))) {
            if (transactional) {
                producer.initTransactions();
                producer.beginTransaction();
            }
            for (int number = 0; number < messages; number++) {
                int key = keyOf.applyAsInt(number);
                Stamp.write(value, number, keys == 0 ? Stamp.NONE : last[key], key < markedKeys);
                marked += key < markedKeys ? 1 : 0;
                if (valueBytes >= Stamp.BYTES + Long.BYTES) {
                    ByteBuffer.wrap(value).putLong(Stamp.BYTES, random.nextLong());
                }
                byte[] keyBytes = null;
                if (keys > 0) {
                    last[key] = number;
                    keyBytes = Clients.key(key);
                }
                var unused = producer.send(
                        new ProducerRecord<>(topic, key % partitions, keyBytes, value, key < markedKeys ? mark : extra),
                        noteFailure);
                if (transactional && (number + 1) % MESSAGES_PER_TRANSACTION == 0) {
                    producer.commitTransaction();
                    producer.beginTransaction();
                }
            }
            if (transactional) {
                producer.commitTransaction();
            }
        }
        Exception error = failure.get();
        if (error != null) {
            throw error;
        }
        return marked;
    }

    private Map<String, Object> producerSettings(String topic) {
        Map<String, Object> settings = new HashMap<>(Clients.BULK);
        settings.put("compression.type", compression);
        settings.put("linger.ms", 200);
        settings.put("buffer.memory", 128L << 20);
        settings.put("max.request.size", 8 << 20);
        // A new partition may refuse its first batch, and a later one must not pass it.
        settings.put("max.in.flight.requests.per.connection", 1);
        if (transactional) {
            settings.put("transactional.id", topic);
        }
        return settings;
    }

    private IntUnaryOperator keyChooser(SplittableRandom random) {
        if (keys == 0 || keys >= fullSize) {
            return number -> number;
        }
        if (zipf) {
            double[] cumulative = new double[keys];
            Arrays.setAll(cumulative, rank -> 1.0 / (rank + 1));
            Arrays.parallelPrefix(cumulative, Double::sum);
            return number -> {
                int found = Arrays.binarySearch(cumulative, random.nextDouble(cumulative[keys - 1]));
                return found < 0 ? -found - 1 : found;
            };
        }
        return number -> markedKeys > 0 && number % markedEvery == 0
                ? number / markedEvery % markedKeys
                : random.nextInt(markedKeys, keys);
    }
}
