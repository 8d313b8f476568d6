package dev.sluice.spring;

import static org.springframework.util.Assert.isTrue;

import dev.sluice.Ordering;
import dev.sluice.Sluice;
import dev.sluice.Subscriber;
import dev.sluice.Subscription;
import dev.sluice.spi.SettingException;
import dev.sluice.spring.ListenerMethod.Takes;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.springframework.boot.convert.DurationStyle;

/** Turns one annotated method into a subscriber. The constructor checks the annotation, without contacting Kafka. */
final class ListenerEndpoint {
    private static final long BATCH_BYTES = 16 << 20;
    private static final Duration SHORTEST_CLOSE = Duration.ofSeconds(1);

    final String name;

    /** The class and the method, for errors. */
    final String place;

    private final ListenerMethod method;
    private final SluiceListener annotation;
    private final UnaryOperator<String> placeholders;
    private final Supplier<Subscription<?, ?>> connected;
    private final int batchSize;
    private final Duration batchWait;

    ListenerEndpoint(
            String place,
            ListenerMethod method,
            SluiceListener annotation,
            UnaryOperator<String> placeholders,
            SpringKafkaSettings kafka) {
        this.place = place;
        this.method = method;
        this.annotation = annotation;
        this.placeholders = placeholders;
        Map<String, Object> overrides = overrides();
        name = text(annotation.subscription())
                .or(() -> kafka.groupId(overrides))
                .orElseThrow(() -> new IllegalArgumentException(
                        "it needs a subscription, or else spring.kafka.consumer.group-id"));
        Map<String, Object> properties = kafka.properties(name, overrides);
        var keys = kafka.deserializers(properties, true, method.keyType);
        var values = kafka.deserializers(properties, false, method.valueType);
        connected = () -> Sluice.subscription(name).kafka(properties).parallelDeserializers(keys, values);
        Optional<Integer> size = read("batchSize", annotation.batchSize(), Integer::valueOf);
        Optional<Duration> wait = time("batchWait", annotation.batchWait());
        isTrue(
                method.takes == Takes.BATCH || (size.isEmpty() && wait.isEmpty()),
                "batchSize and batchWait need a method that takes a Batch");
        batchSize = size.orElse(500);
        batchWait = wait.orElse(Duration.ofMillis(100));
        describe();
    }

    /** Runs a step. If it fails, the exception names the listener method. */
    static <T> T at(String place, Supplier<T> step) {
        try {
            return step.get();
        } catch (RuntimeException e) {
            throw new IllegalStateException("@SluiceListener " + place + ": " + e.getMessage(), e);
        }
    }

    Subscriber start(Duration shutdownTimeout, List<SubscriptionCustomizer> customizers) {
        // With a timeout of zero, a stop could not even commit.
        Subscription<?, ?> subscription = describe()
                .closeTimeout(shutdownTimeout.compareTo(SHORTEST_CLOSE) < 0 ? SHORTEST_CLOSE : shutdownTimeout);
        customizers.forEach(customizer -> customizer.customize(name, subscription));
        try {
            return start(subscription);
        } catch (SettingException e) {
            throw e.setting.equals("closeTimeout")
                    ? new IllegalArgumentException(
                            e.getMessage() + ". Its default is " + ListenerScanner.SHUTDOWN_TIMEOUT, e)
                    : e;
        }
    }

    private Subscriber start(Subscription<?, ?> subscription) {
        if (method.returnsStage) {
            return subscription.startAsync(method::begin);
        }
        return switch (method.takes) {
            case VALUE, MESSAGE -> subscription.start(method::handle);
            case DELIVERY -> subscription.startManual(method::handle);
            case BATCH -> subscription.startBatch(batchSize, BATCH_BYTES, batchWait, method::handle);
        };
    }

    private Subscription<?, ?> describe() {
        Subscription<?, ?> subscription = connected.get();
        List<String> topics = list(annotation.topics());
        Optional<Pattern> pattern = read("topicPattern", annotation.topicPattern(), Pattern::compile);
        isTrue(topics.isEmpty() == pattern.isPresent(), "it needs either topics or a topicPattern");
        pattern.ifPresentOrElse(subscription::topics, () -> subscription.topics(topics));
        read("concurrency", annotation.concurrency(), Integer::valueOf).ifPresent(subscription::concurrency);
        read("ordering", annotation.ordering(), Ordering::parse).ifPresent(subscription::ordering);
        time("lease", annotation.lease()).ifPresent(subscription::lease);
        List<Duration> retry = list(annotation.retry()).stream()
                .flatMap(wait -> time("retry", wait).stream())
                .toList();
        if (!retry.isEmpty()) {
            isTrue(retry.size() == 2, "retry takes two times: the first wait and the longest");
            subscription.retry(retry.get(0), retry.get(1));
        }
        Optional<Integer> attempts = read("maxAttempts", annotation.maxAttempts(), Integer::valueOf);
        text(annotation.deadLetterTopic())
                .ifPresentOrElse(
                        topic -> subscription.deadLetter(topic, attempts.orElse(5)),
                        () -> isTrue(attempts.isEmpty(), "maxAttempts needs a deadLetterTopic"));
        return subscription;
    }

    private Map<String, Object> overrides() {
        Map<String, Object> overrides = new HashMap<>();
        for (String property : annotation.properties()) {
            String[] parts = placeholders.apply(property).split("=", 2);
            isTrue(parts.length == 2, "properties must each be name=value, but one is '" + property + "'");
            overrides.put(parts[0].strip(), parts[1].strip());
        }
        return overrides;
    }

    private Optional<String> text(String attribute) {
        return Optional.of(placeholders.apply(attribute).strip()).filter(text -> !text.isEmpty());
    }

    private List<String> list(String[] attribute) {
        return Arrays.stream(attribute)
                .flatMap(entry -> text(entry).stream())
                .flatMap(Pattern.compile("\\s*,\\s*")::splitAsStream)
                .toList();
    }

    private Optional<Duration> time(String setting, String attribute) {
        return read(setting, attribute, DurationStyle::detectAndParse);
    }

    private <T> Optional<T> read(String setting, String attribute, Function<String, T> parser) {
        return text(attribute).map(text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException(setting + " cannot be '" + text + "': " + e.getMessage(), e);
            }
        });
    }
}
