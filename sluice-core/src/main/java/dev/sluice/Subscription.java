package dev.sluice;

import static dev.sluice.internal.config.Checks.atLeast;
import static dev.sluice.internal.config.Checks.given;
import static dev.sluice.internal.config.Checks.positive;

import dev.sluice.internal.SubscriberFactory;
import dev.sluice.internal.admin.DeadLetterRedriver;
import dev.sluice.internal.admin.GroupCommands;
import dev.sluice.internal.admin.GroupInspector;
import dev.sluice.internal.admin.OfflineGroup;
import dev.sluice.internal.config.Checks;
import dev.sluice.internal.config.DeserializerFactory;
import dev.sluice.internal.config.SecurityConfigValidator;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.dispatch.MdcInterceptor;
import dev.sluice.spi.CommitStore;
import dev.sluice.spi.ReadBudget;
import dev.sluice.spi.SharedRuntime;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;

/**
 * Describes a subscription, and starts subscribers to it. Not thread-safe.
 *
 * <p>A wrong setting throws {@link IllegalArgumentException} with its name. The {@code start} methods throw {@link
 * SluiceException} if Kafka cannot be reached, refuses the login, or lacks a topic.
 */
public final class Subscription<K, V> {
    private final Settings settings;

    Subscription(@Nullable String name) {
        settings = new Settings(name);
    }

    /** Returns the subscription's name, or null if it has no group. */
    @Nullable
    String name() {
        return settings.name;
    }

    /** Sets the bootstrap servers, as {@code host:port,host:port}. */
    public Subscription<K, V> kafka(String bootstrapServers) {
        return kafka(Map.of("bootstrap.servers", bootstrapServers));
    }

    /** Adds Kafka consumer settings, with their names spelled as in Kafka or as in Spring. */
    public Subscription<K, V> kafka(Map<String, ?> properties) {
        properties.forEach(SecurityConfigValidator::validateJaasConfig);
        settings.kafka.putAll(properties);
        return this;
    }

    /** As {@link #kafka(Map)}. */
    public Subscription<K, V> kafka(Properties properties) {
        Map<String, Object> all = new HashMap<>();
        properties.stringPropertyNames().forEach(name -> all.put(name, properties.getProperty(name)));
        properties.forEach((name, value) -> all.put(name.toString(), value));
        return kafka(all);
    }

    public Subscription<K, V> topics(String... topics) {
        return topics(List.of(topics));
    }

    public Subscription<K, V> topics(Collection<String> topics) {
        topics.forEach(topic -> Checks.topic("topics", topic));
        settings.topics = List.copyOf(topics);
        return this;
    }

    /**
     * Reads every topic whose whole name matches, including topics that are created later. Kafka's internal topics, the
     * spill topic and the dead-letter topic are left out.
     */
    public Subscription<K, V> topics(Pattern pattern) {
        settings.pattern = pattern;
        return this;
    }

    /** Reads exactly these partitions, {@linkplain #standalone standalone}. */
    public Subscription<K, V> partitions(Collection<TopicPartition> partitions) {
        settings.partitions = List.copyOf(partitions);
        return standalone();
    }

    /**
     * Reads all partitions of the topics without joining the group, and still commits under its name. Nothing stops a
     * second standalone subscriber from reading the same ones.
     */
    public Subscription<K, V> standalone() {
        settings.standalone = true;
        return this;
    }

    /**
     * Decodes with these deserializers, which need not be thread-safe, and closes them with the subscriber. Without
     * deserializers, keys and values are raw bytes. A deserializer call that keeps other messages waiting for 5 s is
     * interrupted, and its message fails.
     */
    public <A, B> Subscription<A, B> deserializers(Deserializer<A> key, Deserializer<B> value) {
        DeserializerFactory keys = DeserializerFactory.shared(given("the key deserializer", key));
        return decoding(
                keys, key.equals(value) ? keys : DeserializerFactory.shared(given("the value deserializer", value)));
    }

    /**
     * Decodes in parallel, with one deserializer for each processor, and more if some of them hang. Only one thread at
     * a time uses each deserializer.
     */
    public <A, B> Subscription<A, B> parallelDeserializers(
            Supplier<? extends Deserializer<A>> key, Supplier<? extends Deserializer<B>> value) {
        return decoding(DeserializerFactory.pooled(key), DeserializerFactory.pooled(value));
    }

    /** Decodes, in parallel, with the classes that {@code key.deserializer} and {@code value.deserializer} name. */
    public <A, B> Subscription<A, B> configuredDeserializers(Class<A> keyType, Class<B> valueType) {
        return decoding(DeserializerFactory.named(keyType, true), DeserializerFactory.named(valueType, false));
    }

    /** As {@link #deserializers}. */
    public <A, B> Subscription<A, B> serdes(Serde<A> key, Serde<B> value) {
        return deserializers(key.deserializer(), value.deserializer());
    }

    @SuppressWarnings("unchecked") // The type arguments only describe the two decodings.
    private <A, B> Subscription<A, B> decoding(DeserializerFactory key, DeserializerFactory value) {
        settings.keys = key;
        settings.values = value;
        return (Subscription<A, B>) this;
    }

    /** How many handler calls may run at once. Default: 64. */
    public Subscription<K, V> concurrency(int calls) {
        settings.concurrency = atLeast("concurrency", calls, 1);
        return this;
    }

    /**
     * Limits the messages that are delivered and not yet settled. A message that is larger than the byte limit is
     * delivered alone. Default: 100 MiB and 1,000 messages, or more messages if the concurrency needs them.
     */
    public Subscription<K, V> flowControl(int messages, long bytes) {
        settings.maxMessages = atLeast("flowControl messages", messages, 1);
        settings.maxBytes = atLeast("flowControl bytes", bytes, 1);
        return this;
    }

    /** Limits the memory of the messages that have been read and wait to be delivered. Default: 32 MiB. */
    public Subscription<K, V> readAhead(long bytes) {
        settings.readAhead = atLeast("readAhead", bytes, 1);
        return this;
    }

    /**
     * How long a message may stay unsettled. After that, its call is interrupted and it is redelivered. Default: an
     * hour for handlers, and five minutes for manual acks and polls.
     */
    public Subscription<K, V> lease(Duration lease) {
        settings.lease = positive("lease", lease);
        return this;
    }

    /**
     * Sets the delay before a retry. It starts at {@code first}, and doubles with each failure up to {@code longest}.
     * Default: 1 s and 60 s.
     */
    public Subscription<K, V> retry(Duration first, Duration longest) {
        settings.firstBackoff = atLeast("retry's first wait", first, Duration.ZERO);
        settings.longestBackoff = atLeast("retry's longest wait", longest, first);
        return this;
    }

    /**
     * Moves a message to this topic once this many attempts have failed. The topic is created if it is missing.
     * Default: retry for ever.
     */
    public Subscription<K, V> deadLetter(String topic, int maxAttempts) {
        settings.maxAttempts = atLeast("deadLetter attempts", maxAttempts, 1);
        settings.deadLetterTopic = Checks.topic("deadLetter", topic);
        settings.deadLetterSink = null;
        return this;
    }

    /** As {@link #deadLetter(String, int)}, but gives the message to your own sink. */
    public Subscription<K, V> deadLetter(DeadLetterSink sink, int maxAttempts) {
        settings.maxAttempts = atLeast("deadLetter attempts", maxAttempts, 1);
        settings.deadLetterTopic = null;
        settings.deadLetterSink = given("deadLetter's sink", sink);
        return this;
    }

    /**
     * Dead-letters a message with no retry if one of these types is anywhere in the cause chain of its failure. It needs {@link
     * #deadLetter}.
     */
    @SafeVarargs
    @SuppressWarnings("varargs") // The array is only copied.
    public final Subscription<K, V> deadLetterOn(Class<? extends Throwable>... types) {
        settings.deadLetterOn = List.of(types);
        return this;
    }

    /**
     * How long an outage may last before failures use attempts again. An outage begins when 20 different keys fail in a row, and
     * ends when a probe succeeds. Zero turns outage handling off. Default: an hour.
     */
    public Subscription<K, V> outageLimit(Duration limit) {
        settings.outageLimit = atLeast("outageLimit", limit, Duration.ZERO);
        return this;
    }

    /** Delivers each message no sooner than this long after its record's timestamp. Until then it stays in Kafka. */
    public Subscription<K, V> delay(Duration delay) {
        settings.delay = atLeast("delay", delay, Duration.ZERO);
        return this;
    }

    /**
     * Delivers each message no sooner than the time that the function gives, or at once for null. The key's later messages wait
     * behind it. The function runs on the threads that read from Kafka, so it must be quick and thread-safe, and it must always
     * give the same time for the same record.
     */
    public Subscription<K, V> notBefore(Function<ConsumerRecord<byte[], byte[]>, @Nullable Instant> dueTime) {
        settings.notBefore = given("notBefore", dueTime);
        return this;
    }

    /** The most messages of one ordering key that are delivered in a second, evenly spaced and retries included. Default: no limit. */
    public Subscription<K, V> rateLimitPerKey(double messagesPerSecond) {
        settings.ratePerKey = positive("rateLimitPerKey", messagesPerSecond);
        return this;
    }

    /** Adds an interceptor around each call of the handler. The first is the outermost. Set the deserializers before this. */
    public Subscription<K, V> intercept(Interceptor<K, V> interceptor) {
        return adding(given("the interceptor", interceptor));
    }

    /** As {@link #intercept}, for {@link #startBatch}. */
    public Subscription<K, V> interceptBatch(BatchInterceptor<K, V> interceptor) {
        return adding(given("the interceptor", interceptor));
    }

    /**
     * Adds an interceptor that puts {@code subscription}, {@code topic}, {@code partition} and {@code offset} in SLF4J's MDC. A batch
     * gets only the first. A second call changes nothing.
     */
    public Subscription<K, V> mdc() {
        if (settings.interceptors.stream().anyMatch(MdcInterceptor.class::isInstance)) {
            return this;
        }
        return adding(new MdcInterceptor<>(Objects.requireNonNullElse(settings.name, "")));
    }

    private Subscription<K, V> adding(Object interceptor) {
        settings.interceptors = Stream.concat(settings.interceptors.stream(), Stream.of(interceptor))
                .toList();
        return this;
    }

    /**
     * Is told, on the same thread, whenever a handler or a deserializer throws anything but {@link RetryLater}, or a delivery is failed
     * with a cause. A message that could not be decoded has no key and no value. What the callback throws is only logged.
     */
    @SuppressWarnings("unchecked") // The messages have this subscription's type arguments.
    public Subscription<K, V> onFailure(BiConsumer<? super Message<K, V>, Throwable> callback) {
        given("onFailure", callback);
        settings.onFailure = (message, cause) -> callback.accept((Message<K, V>) message, cause);
        return this;
    }

    /** Is told of each dead letter once it is stored. What the listener throws is only logged. */
    public Subscription<K, V> onDeadLetter(DeadLetterListener listener) {
        settings.onDeadLetter = given("onDeadLetter", listener);
        return this;
    }

    /** Chooses which messages are handled one after another. Default: {@link Ordering#KEY}. */
    public Subscription<K, V> ordering(Ordering ordering) {
        settings.ordering = given("ordering", ordering);
        return this;
    }

    /**
     * Skips and acks the records that do not match. The predicate runs on the threads that read from Kafka, so it must
     * be quick and thread-safe.
     */
    public Subscription<K, V> filter(Predicate<ConsumerRecord<byte[], byte[]>> keep) {
        settings.filter = keep;
        return this;
    }

    /** The most messages that one subscriber delivers in a second, retries included. Default: no limit. */
    public Subscription<K, V> rateLimit(double messagesPerSecond) {
        settings.rate = positive("rateLimit", messagesPerSecond);
        return this;
    }

    /**
     * Where a subscription with no commits begins. Partitions and topics that appear later begin at their beginning.
     * Default: what {@code auto.offset.reset} says, and without that the beginning.
     */
    public Subscription<K, V> startAt(Position position) {
        settings.start = given("startAt", position);
        return this;
    }

    /**
     * Starts from the snapshot, unless Kafka holds a checkpoint with this epoch or a later one. This is for an
     * application that stores positions itself: storing a new snapshot with a higher epoch is an atomic seek.
     */
    public Subscription<K, V> resumeFrom(Snapshot snapshot, long epoch) {
        settings.epoch = atLeast("resumeFrom's epoch", epoch, 1);
        settings.origin = snapshot;
        settings.onlyOrigin = false;
        return this;
    }

    /**
     * As {@link #resumeFrom}, but ignores every checkpoint in Kafka. This is for a single subscriber that stores its
     * position together with its results, so that Kafka's position may be behind. A partition that is taken away and
     * assigned again is halted, since only the application knows its position.
     */
    public Subscription<K, V> resumeOnlyFrom(Snapshot snapshot, long epoch) {
        resumeFrom(snapshot, epoch).settings.onlyOrigin = true;
        return this;
    }

    public Subscription<K, V> listener(PartitionListener listener) {
        settings.listener = given("listener", listener);
        return this;
    }

    /**
     * Ensures that no message is redelivered during its lease or after a durable ack, even across crashes. After a
     * crash, the messages that may have been leased wait until those leases end, so choose a short {@link #lease}. A
     * partition whose checkpoint cannot be trusted is halted.
     */
    public Subscription<K, V> exactlyOnce() {
        settings.exactlyOnce = true;
        return this;
    }

    /**
     * Reads within a memory budget that other subscribers share. This is for Sluice's server, and may change in any
     * release.
     */
    public Subscription<K, V> readWithin(ReadBudget budget) {
        settings.budget = budget;
        return this;
    }

    /**
     * Runs on a server's shared threads and Kafka clients, whose settings it then uses. This is for Sluice's server, and may change in any release.
     *
     * @param commits takes the place of the consumer group; a subscription with no name needs none
     */
    public Subscription<K, V> runIn(SharedRuntime runtime, @Nullable CommitStore commits) {
        settings.runtime = runtime;
        settings.commits = commits;
        settings.standalone = true;
        return this;
    }

    /**
     * Declares that messages are handled in other processes, so that Sluice does not look for a message to blame when
     * this process crashes.
     */
    public Subscription<K, V> handledElsewhere() {
        settings.detectCrashLoops = false;
        return this;
    }

    /**
     * How long outstanding messages get to finish when their partition is revoked, or at close. Default: 10 s, except
     * that a close drains for as long as {@link #closeTimeout} allows, if that is set.
     */
    public Subscription<K, V> drainTimeout(Duration timeout) {
        settings.drainTimeout = atLeast("drainTimeout", timeout, Duration.ZERO);
        return this;
    }

    /** The longest that {@link Subscriber#close} takes. Default: 15 s, or 5 s more than a longer {@link #drainTimeout}. */
    public Subscription<K, V> closeTimeout(Duration timeout) {
        settings.closeTimeout = positive("closeTimeout", timeout);
        return this;
    }

    public Subscriber start(Handler<K, V> handler) {
        return SubscriberFactory.blocking(settings, given("handler", handler));
    }

    public Subscriber startAsync(AsyncHandler<K, V> handler) {
        return SubscriberFactory.async(settings, given("handler", handler));
    }

    public Subscriber startManual(ManualHandler<K, V> handler) {
        return SubscriberFactory.manual(settings, given("handler", handler));
    }

    /**
     * Calls the handler when a batch reaches either size, or when its first message has waited for {@code longestWait}.
     */
    public Subscriber startBatch(int maxMessages, long maxBytes, Duration longestWait, BatchHandler<K, V> handler) {
        return SubscriberFactory.batch(
                settings,
                atLeast("startBatch's messages", maxMessages, 1),
                atLeast("startBatch's bytes", maxBytes, 1),
                atLeast("startBatch's longest wait", longestWait, Duration.ZERO),
                given("handler", handler));
    }

    /**
     * Processes from Kafka to Kafka exactly once, by committing the handler's output and the acks in one transaction.
     * The serializers must be thread-safe, as for a {@code KafkaProducer}.
     */
    public <A, B> Subscriber startTransactional(
            Serializer<A> key, Serializer<B> value, TransactionalHandler<K, V, A, B> handler) {
        return SubscriberFactory.transactional(
                settings,
                given("the key serializer", key),
                given("the value serializer", value),
                given("handler", handler));
    }

    public PollingSubscriber<K, V> startPolling() {
        return SubscriberFactory.polling(settings);
    }

    /** The whole subscription's ack state as last committed. It needs no subscriber, and disturbs none. */
    public Snapshot snapshot() {
        return SubscriberFactory.offline(settings.checked(), OfflineGroup::committed);
    }

    /** The snapshot that a seek to this position would produce. It changes nothing. */
    public Snapshot snapshotAt(Position position) {
        return SubscriberFactory.offline(settings.checked(), offline -> offline.locate(position));
    }

    /**
     * Moves the whole subscription to the position, and creates the subscription if it is new. Members may be running, as for {@link SluiceAdmin#seek}.
     */
    public void seek(Position position) {
        SubscriberFactory.offline(settings.checked(), offline -> new GroupCommands(offline).seek(position));
    }

    /**
     * Says what is wrong with the whole subscription, using only what Kafka holds. It needs neither a running
     * subscriber nor {@link #topics}.
     */
    public Diagnosis diagnose() {
        return describe().diagnosis();
    }

    /** As {@link SluiceAdmin#describe}. */
    public Description describe() {
        return SubscriberFactory.offline(settings.ofGroup(), GroupInspector::describe);
    }

    /** Connects with this subscription's Kafka settings, to look at it and command it. The caller closes the result. */
    public SluiceAdmin admin() {
        return Sluice.admin(settings.kafka);
    }

    /** This subscription's dead letters in that topic. It does not need {@link #topics}. */
    public DeadLetterQueue deadLetters(String topic) {
        Settings copy = settings.ofGroup();
        return new DeadLetterRedriver(() -> new OfflineGroup(copy), Checks.topic("deadLetters", topic));
    }
}
