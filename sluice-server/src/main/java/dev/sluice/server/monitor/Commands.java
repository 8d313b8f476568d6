package dev.sluice.server.monitor;

import static dev.sluice.server.api.ApiException.invalid;
import static dev.sluice.server.api.ApiException.precondition;

import com.google.common.base.Throwables;
import com.google.protobuf.Empty;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.SeekRequest;
import dev.sluice.CommandPendingException;
import dev.sluice.Position;
import dev.sluice.SeekEffect;
import dev.sluice.SluiceAdmin;
import dev.sluice.SluiceException;
import dev.sluice.server.admin.Seeks;
import dev.sluice.server.api.Fields;
import dev.sluice.server.proto.MoveRequest;
import dev.sluice.server.proto.MoveResponse;
import dev.sluice.server.proto.SubscriptionRequest;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthorizationException;

/** Serves an operator's seek, pause and resume. The calls block. */
public final class Commands {
    private final SubscriptionLookup lookup;
    private final SubscriptionObserver observer;
    private final Seeks seeks;
    private final Clock clock;

    public Commands(SubscriptionLookup lookup, SubscriptionObserver observer, Seeks seeks, Clock clock) {
        this.lookup = lookup;
        this.observer = observer;
        this.seeks = seeks;
        this.clock = clock;
    }

    public MoveResponse previewSeek(MoveRequest request) {
        return move(request, false);
    }

    public MoveResponse move(MoveRequest request) {
        return move(request, true);
    }

    private MoveResponse move(MoveRequest request, boolean apply) {
        Instant now = clock.instant();
        Optional<Instant> time = time(request, now);
        TargetSubscription target = lookup.named(request.getSubscription());
        SeekEffect effect = target.entry().isPresent()
                ? seeks.count(seekRequest(request, time), apply)
                : moveLibrary(target, position(request, time), apply);
        MoveResponse.Builder response = MoveResponse.newBuilder()
                .setReplayed(effect.replayed())
                .setDiscarded(effect.discarded())
                .setAckedMessagesKept(target.entry().map(seeks::keepsAcked).orElse(true))
                .setServerTime(Fields.toProto(now));
        time.map(Fields::toProto).ifPresent(response::setTime);
        return response.build();
    }

    /** Checks the request's target, and returns it if it is a time. */
    private static Optional<Instant> time(MoveRequest request, Instant now) {
        if (request.hasAgo()) {
            Duration longest = Duration.ofSeconds(now.getEpochSecond());
            return Optional.of(now.minus(Fields.between("ago", request.getAgo(), Duration.ZERO, longest)));
        }
        if (request.hasTime()) {
            if (!Timestamps.isValid(request.getTime())) {
                throw invalid("time", "is not a valid timestamp");
            }
            Instant time = Fields.toJava(request.getTime());
            if (time.isAfter(now)) {
                throw invalid(
                        "time", "must not be in the future, but is " + time + ", and the server's clock says " + now);
            }
            return Optional.of(time);
        }
        if (!request.hasSnapshot()
                && request.getEdge() != MoveRequest.Edge.BEGINNING
                && request.getEdge() != MoveRequest.Edge.END) {
            throw invalid("time, ago, edge or snapshot", "must be given");
        }
        return Optional.empty();
    }

    private static SeekRequest seekRequest(MoveRequest request, Optional<Instant> time) {
        SeekRequest.Builder seek = SeekRequest.newBuilder().setSubscription(request.getSubscription());
        if (request.hasSnapshot()) {
            return seek.setSnapshot(request.getSnapshot()).build();
        }
        return seek.setTime(time.map(Fields::toProto)
                        .orElse(request.getEdge() == MoveRequest.Edge.END ? Timestamps.MAX_VALUE : Timestamps.EPOCH))
                .build();
    }

    private static Position position(MoveRequest request, Optional<Instant> time) {
        if (request.hasSnapshot()) {
            throw invalid("snapshot", "is only for the server's own subscriptions");
        }
        return time.map(Position::time)
                .orElse(request.getEdge() == MoveRequest.Edge.END ? Position.end() : Position.beginning());
    }

    private SeekEffect moveLibrary(TargetSubscription target, Position position, boolean apply) {
        observer.require(target);
        SluiceAdmin admin = observer.admin();
        return refusing(() ->
                apply ? admin.seek(target.group(), position).effect() : admin.previewSeek(target.group(), position));
    }

    public Empty pause(SubscriptionRequest request) {
        refusing(() -> observer.admin().pause(pausable(request)));
        return Empty.getDefaultInstance();
    }

    public Empty resume(SubscriptionRequest request) {
        refusing(() -> observer.admin().resume(pausable(request)));
        return Empty.getDefaultInstance();
    }

    private String pausable(SubscriptionRequest request) {
        TargetSubscription target = lookup.named(request.getSubscription());
        if (target.entry().isPresent()) {
            throw precondition("Only a library subscription can be paused and resumed.");
        }
        return observer.require(target).target().group();
    }

    /** Tells the library's refusal, which another try would meet again, from a failure of Kafka. */
    static <T> T refusing(Supplier<T> command) {
        try {
            return command.get();
        } catch (CommandPendingException e) {
            throw e;
        } catch (SluiceException e) {
            List<Throwable> causes = Throwables.getCausalChain(e);
            if (causes.stream().anyMatch(KafkaException.class::isInstance)
                    && causes.stream().noneMatch(AuthorizationException.class::isInstance)) {
                throw e;
            }
            throw precondition(e.getMessage() + ".");
        }
    }
}
