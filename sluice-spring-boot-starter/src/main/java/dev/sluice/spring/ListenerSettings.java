package dev.sluice.spring;

import static org.springframework.util.Assert.isTrue;

import dev.sluice.Ordering;
import dev.sluice.Position;
import dev.sluice.Subscription;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.util.StringUtils;
import org.springframework.util.unit.DataSize;

/** One listener's settings. Those under its name override its annotation, which overrides the defaults. */
final class ListenerSettings {
    /** The strongest is first, and the defaults are last. */
    private final List<SubscriptionProperties> sources;

    ListenerSettings(String subscription, SubscriptionProperties annotation, SluiceProperties properties) {
        sources = Stream.concat(properties.of(subscription), Stream.of(annotation, properties.defaults()))
                .toList();
    }

    <T> Optional<T> get(Function<SubscriptionProperties, @Nullable T> setting) {
        return sources.stream()
                .flatMap(source -> Stream.ofNullable(setting.apply(source)))
                .findFirst();
    }

    /** Whether the setting was given for this listener. A default need not suit every listener. */
    boolean isOwn(Function<SubscriptionProperties, @Nullable Object> setting) {
        return sources.stream().limit(sources.size() - 1L).anyMatch(source -> setting.apply(source) != null);
    }

    Map<String, Object> kafkaProperties() {
        Map<String, Object> merged = new HashMap<>();
        sources.stream()
                .flatMap(source -> Stream.ofNullable(source.properties()))
                .forEach(properties -> properties.forEach(merged::putIfAbsent));
        return merged;
    }

    List<String> topics() {
        List<String> topics = topicSource().topics();
        return topics == null ? List.of() : topics;
    }

    Optional<Pattern> topicPattern() {
        return Optional.ofNullable(topicSource().topicPattern())
                .filter(StringUtils::hasText)
                .map(text -> parse("topicPattern", text, Pattern::compile));
    }

    /** A pattern replaces the topics of a weaker source, and the other way round. */
    private SubscriptionProperties topicSource() {
        return get(source -> source.topics() != null || source.topicPattern() != null ? source : null)
                .orElse(sources.get(0));
    }

    void applyTo(Subscription<?, ?> subscription) {
        isTrue(topics().isEmpty() == topicPattern().isPresent(), "it needs either topics or a topicPattern");
        topicPattern().ifPresentOrElse(subscription::topics, () -> subscription.topics(topics()));
        applyPace(subscription);
        applyFailurePolicy(subscription);
        text(SubscriptionProperties::startAt)
                .map(text -> parse("startAt", text, ListenerSettings::position))
                .ifPresent(subscription::startAt);
        get(SubscriptionProperties::drainTimeout).ifPresent(subscription::drainTimeout);
        get(SubscriptionProperties::closeTimeout).ifPresent(subscription::closeTimeout);
        if (get(SubscriptionProperties::exactlyOnce).orElse(false)) {
            subscription.exactlyOnce();
        }
        if (get(SubscriptionProperties::standalone).orElse(false)) {
            subscription.standalone();
        }
        if (get(SubscriptionProperties::handledElsewhere).orElse(false)) {
            subscription.handledElsewhere();
        }
        if (get(SubscriptionProperties::mdc).orElse(true)) {
            subscription.mdc();
        }
    }

    private void applyPace(Subscription<?, ?> subscription) {
        Optional<Integer> concurrency = get(SubscriptionProperties::concurrency);
        concurrency.ifPresent(subscription::concurrency);
        text(SubscriptionProperties::ordering)
                .map(text -> parse("ordering", text, Ordering::parse))
                .ifPresent(subscription::ordering);
        get(SubscriptionProperties::delay).ifPresent(subscription::delay);
        get(SubscriptionProperties::rateLimit).ifPresent(subscription::rateLimit);
        get(SubscriptionProperties::rateLimitPerKey).ifPresent(subscription::rateLimitPerKey);
        get(SubscriptionProperties::readAhead).map(DataSize::toBytes).ifPresent(subscription::readAhead);
        Optional<Integer> messages = get(SubscriptionProperties::flowControlMessages);
        Optional<DataSize> bytes = get(SubscriptionProperties::flowControlBytes);
        if (messages.isPresent() || bytes.isPresent()) {
            subscription.flowControl(
                    messages.orElse(Math.max(1_000, concurrency.orElse(0))),
                    bytes.orElse(DataSize.ofMegabytes(100)).toBytes());
        }
    }

    private void applyFailurePolicy(Subscription<?, ?> subscription) {
        get(SubscriptionProperties::lease).ifPresent(subscription::lease);
        get(SubscriptionProperties::outageLimit).ifPresent(subscription::outageLimit);
        List<Duration> retry = get(SubscriptionProperties::retry).orElse(List.of());
        if (!retry.isEmpty()) {
            isTrue(retry.size() == 2, "retry takes two times: the first wait and the longest");
            subscription.retry(retry.get(0), retry.get(1));
        }
        int attempts = get(SubscriptionProperties::maxAttempts).orElse(5);
        text(SubscriptionProperties::deadLetterTopic).ifPresent(topic -> subscription.deadLetter(topic, attempts));
        isTrue(
                get(SubscriptionProperties::deadLetterTopic).isPresent() || !isOwn(SubscriptionProperties::maxAttempts),
                "maxAttempts needs a deadLetterTopic");
        get(SubscriptionProperties::deadLetterOn)
                .filter(types -> !types.isEmpty())
                .ifPresent(types -> subscription.deadLetterOn(exceptions(types)));
    }

    @SuppressWarnings("unchecked") // The binder does not check the bound, so this does.
    private static Class<? extends Throwable>[] exceptions(List<? extends Class<?>> types) {
        for (Class<?> type : types) {
            isTrue(Throwable.class.isAssignableFrom(type), "deadLetterOn takes exceptions, not " + type.getName());
        }
        return (Class<? extends Throwable>[]) types.toArray(new Class<?>[0]);
    }

    static Position position(String text) {
        return switch (text) {
            case "beginning" -> Position.beginning();
            case "end" -> Position.end();
            default ->
                text.contains(":")
                        ? Position.time(OffsetDateTime.parse(text).toInstant())
                        : Position.ago(DurationStyle.detectAndParse(text));
        };
    }

    /** An empty text cancels what a weaker source gives. */
    private Optional<String> text(Function<SubscriptionProperties, @Nullable String> setting) {
        return get(setting).map(String::strip).filter(StringUtils::hasText);
    }

    static <T> T parse(String setting, String text, Function<String, T> parser) {
        try {
            return parser.apply(text);
        } catch (IllegalArgumentException | DateTimeParseException e) {
            throw new IllegalArgumentException(setting + " cannot be '" + text + "': " + e.getMessage(), e);
        }
    }
}
