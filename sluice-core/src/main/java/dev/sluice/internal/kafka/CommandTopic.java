package dev.sluice.internal.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.CommandFormat;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.port.CommandSource;
import dev.sluice.spi.KafkaAdmin;
import dev.sluice.spi.RangeReader;
import dev.sluice.spi.StateTopic;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * A subscription's own compacted topic, which holds its commands. The right to write it is the right to command the subscription. It is
 * created by the first command, and members only read it.
 */
public final class CommandTopic implements CommandSource {
    /** A pause and a resume share this key, so the latest of them is always kept. */
    private static final String PAUSE_KEY = "pause";

    public final String name;

    private final KafkaConnection kafka;
    private final StateTopic topic;
    private final TopicPartition partition;

    public CommandTopic(KafkaConnection kafka) {
        this.kafka = kafka;
        topic = StateTopic.commands(kafka.context.config.given, String.valueOf(kafka.context.settings.name));
        name = topic.name();
        partition = new TopicPartition(name, 0);
    }

    @Override
    public CommandLog read(CommandLog known) {
        Optional<Uuid> id = kafka.admin.id(name);
        long end = id.isEmpty()
                ? 0
                : kafka.offsets(List.of(partition), OffsetSpec.latest()).getOrDefault(partition, 0L);
        if (id.isEmpty() || end == 0) {
            return CommandLog.NONE;
        }
        CommandLog unread = CommandLog.of(id.get());
        CommandLog base = known.id() == unread.id() && known.end() <= end ? known : unread;
        if (base.end() == end) {
            return base;
        }
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        try (RangeReader reader = kafka.newRangeReader()) {
            reader.read(partition, base.end(), end, records::add);
        }
        return base.with(records, end);
    }

    /** Reads the log, and first creates the topic if need be, with as many replicas as these topics have. */
    public CommandLog open(Collection<String> sources) {
        CommandLog log = read(CommandLog.NONE);
        if (log.id() != 0) {
            return log;
        }
        kafka.admin.ensure(topic, () -> sources);
        kafka.admin.awaitLeaders(name, kafka.context.config.requestTimeout);
        // Members find out whether they may read the topic only when it has a record.
        remove(List.of(newKey()));
        KafkaAdmin.awaitTrue(
                name,
                kafka.context.config.requestTimeout,
                () -> read(CommandLog.NONE).id() != 0);
        log = read(CommandLog.NONE);
        if (log.id() == 0) {
            throw new SluiceException("not every broker knows topic '" + name + "' yet");
        }
        return log;
    }

    /** Stores the command, and returns its number. */
    public long append(Command command, CommandLog log) {
        String key = command instanceof Command.Pause ? PAUSE_KEY : newKey();
        return KafkaAdmin.await(send(key, CommandFormat.write(command, log))).offset();
    }

    public void remove(List<String> keys) {
        keys.stream().map(key -> send(key, null)).toList().forEach(KafkaAdmin::await);
    }

    private static String newKey() {
        return Uuid.randomUuid().toString();
    }

    private CompletableFuture<RecordMetadata> send(String key, byte @Nullable [] value) {
        return kafka.send(new ProducerRecord<>(name, 0, key.getBytes(UTF_8), value));
    }
}
