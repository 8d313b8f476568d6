package dev.sluice.spring;

import dev.sluice.CommandPendingException;
import dev.sluice.DeadLetterQueue;
import dev.sluice.Position;
import dev.sluice.SluiceAdmin;
import dev.sluice.SluiceException;
import dev.sluice.spi.OperatorInput;
import dev.sluice.spi.ReportFields;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.kafka.common.errors.RetriableException;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.lang.Nullable;
import org.springframework.util.Assert;

/** The Actuator endpoint's read operations. Each is about a whole subscription, and not only this instance's partitions. */
@WebEndpoint(id = "sluice")
@SuppressWarnings("deprecation") // Boot 3.5 knows an optional parameter only by Spring's own @Nullable.
class SluiceEndpoint implements AutoCloseable {
    private static final int DEFAULT_LETTERS = 20;
    private static final int MAX_LETTERS = 500;
    private static final int ACCEPTED = 202;
    private static final int CONFLICT = 409;

    private final SluiceSubscribers subscribers;
    private final Map<String, SluiceAdmin> admins = new ConcurrentHashMap<>();

    SluiceEndpoint(SluiceSubscribers subscribers) {
        this.subscribers = subscribers;
    }

    @ReadOperation
    public Map<String, Object> subscriptions() {
        Map<String, Object> all = new TreeMap<>();
        for (String name : subscribers.names()) {
            try {
                all.put(name, ReportFields.status(name, admin(name).describe(name)));
            } catch (SluiceException e) {
                all.put(name, ReportFields.unknownStatus(name, String.valueOf(e.getMessage())));
            }
        }
        return Map.of("subscriptions", all);
    }

    @ReadOperation
    public WebEndpointResponse<Map<String, Object>> describe(@Selector String subscription) {
        return answer(subscription, admin -> ReportFields.status(subscription, admin.describe(subscription)));
    }

    /** Actuator has no fixed path segments, so one operation serves all views of a subscription. */
    @ReadOperation
    public WebEndpointResponse<Map<String, Object>> view(
            @Selector String subscription,
            @Selector String view,
            @Nullable String to,
            @Nullable String topic,
            @Nullable Integer limit) {
        return answer(subscription, admin -> switch (view) {
            case "doctor" -> ReportFields.diagnosis(subscription, admin.describe(subscription));
            case "seek-preview" -> {
                Position target = target(to);
                yield ReportFields.seek(target, admin.previewSeek(subscription, target));
            }
            case "dead-letters" -> {
                int count = limit == null ? DEFAULT_LETTERS : limit;
                Assert.isTrue(count > 0 && count <= MAX_LETTERS, "limit must be from 1 to " + MAX_LETTERS);
                // Whoever may read Actuator need not be one who may read payloads.
                yield ReportFields.newestLetters(deadLetters(admin, subscription, topic), count, false);
            }
            default ->
                throw new IllegalArgumentException(
                        "There is no view '" + view + "', only doctor, seek-preview and dead-letters");
        });
    }

    static Position target(@Nullable String to) {
        if (to == null) {
            throw new IllegalArgumentException(
                    "Give 'to': beginning, end, an instant such as 2026-01-31T00:00:00Z, or a time ago such as 2h");
        }
        // Boot would take a bare number for milliseconds, and an operator who means an offset would discard the
        // backlog.
        Assert.isTrue(
                !to.matches("[+-]?\\d+"), "'to' cannot be a bare number. Give a time ago with its unit, such as 2h");
        return OperatorInput.notInFuture(ListenerSettings.parse("'to'", to, ListenerSettings::position));
    }

    static DeadLetterQueue deadLetters(SluiceAdmin admin, String subscription, @Nullable String topic) {
        return admin.deadLetters(
                subscription, topic != null ? topic : OperatorInput.deadLetterTopic(admin.describe(subscription)));
    }

    /** Runs an action on one of the application's subscriptions. An error has its reason in the body, which Boot's own leave out. */
    final WebEndpointResponse<Map<String, Object>> answer(
            String subscription, Function<SluiceAdmin, Map<String, Object>> action) {
        if (!subscribers.names().contains(subscription)) {
            return error(
                    "No @SluiceListener method has that subscription, only " + subscribers.names(),
                    WebEndpointResponse.STATUS_NOT_FOUND);
        }
        try {
            return new WebEndpointResponse<>(action.apply(admin(subscription)));
        } catch (IllegalArgumentException e) {
            return error(e.getMessage(), WebEndpointResponse.STATUS_BAD_REQUEST);
        } catch (CommandPendingException e) {
            return new WebEndpointResponse<>(Map.of("pending", String.valueOf(e.getMessage())), ACCEPTED);
        } catch (SluiceException e) {
            boolean kafkaIsAway = Causes.find(e, RetriableException.class).isPresent();
            return error(e.getMessage(), kafkaIsAway ? WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE : CONFLICT);
        }
    }

    private static WebEndpointResponse<Map<String, Object>> error(@Nullable String reason, int status) {
        return new WebEndpointResponse<>(Map.of("error", String.valueOf(reason)), status);
    }

    private SluiceAdmin admin(String subscription) {
        return admins.computeIfAbsent(subscription, subscribers::connectAdmin);
    }

    @Override
    public void close() {
        admins.values().forEach(SluiceAdmin::close);
    }
}
