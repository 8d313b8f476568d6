package dev.sluice.server.transport;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.Subscription;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.cluster.PeerConnection;
import dev.sluice.server.cluster.Servers;
import dev.sluice.server.pull.PullStream;
import dev.sluice.server.pull.StreamTarget;
import io.grpc.Metadata;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Sends each call about a subscription to the server that owns it. Thread-safe, and never blocks. */
final class Forwarding {
    /** It only keeps a call from being passed on twice, so a user who sends it gains nothing. */
    private static final String FORWARDED = "sluice-forwarded";

    private static final String AUTHORIZATION = "authorization";

    private final Servers servers;
    private final Set<ForwardedStream> relays = ConcurrentHashMap.newKeySet();
    private volatile boolean stopping;

    Forwarding(Servers servers) {
        this.servers = servers;
    }

    /** The same call, served here only if this server owns the subscription. A call about none stays as it is. */
    <Q extends Message, R extends Message> Rpc<Q, R> route(Rpc<Q, R> rpc) {
        return new Rpc<>(rpc.method(), (request, caller) -> {
            if (!servers.isAlone()) {
                ServiceRequestContext context = ServiceRequestContext.current();
                Optional<PeerConnection> owner = owner(subscriptionIn(request), context);
                if (owner.isPresent()) {
                    return owner.get().forward(rpc.method(), request, headers(context), caller.timeLeft());
                }
            }
            return rpc.handler().handle(request, caller);
        });
    }

    /** Empty if the stream is this server's to serve. */
    Optional<StreamTarget> relay(StreamingPullRequest first, ServiceRequestContext context, PullStream.Outlet outlet) {
        return owner(first.getSubscription(), context).map(owner -> {
            if (stopping) {
                throw ApiException.stopping();
            }
            ForwardedStream relay =
                    new ForwardedStream(outlet, context.eventLoop().withoutContext(), relays);
            relay.start(owner, headers(context), first);
            return relay;
        });
    }

    /** Ends the streams that pass through, each once the messages on their way have arrived. */
    void stop() {
        stopping = true;
        relays.forEach(ForwardedStream::stop);
    }

    private Optional<PeerConnection> owner(String subscription, ServiceRequestContext context) {
        Optional<PeerConnection> owner =
                subscription.isEmpty() ? Optional.empty() : servers.ownerElsewhere(subscription);
        if (owner.isPresent() && isForwarded(context)) {
            throw Servers.moving();
        }
        return owner;
    }

    static boolean isForwarded(ServiceRequestContext context) {
        return context.request().headers().contains(FORWARDED);
    }

    /** The owner checks the caller's own credentials again. */
    static Metadata headers(ServiceRequestContext context) {
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of(FORWARDED, Metadata.ASCII_STRING_MARSHALLER), "true");
        context.request()
                .headers()
                .getAll(AUTHORIZATION)
                .forEach(value -> headers.put(Metadata.Key.of(AUTHORIZATION, Metadata.ASCII_STRING_MARSHALLER), value));
        return headers;
    }

    /** A request is a subscription, or has one or its name in the field {@code subscription}. Otherwise this is empty. */
    private static String subscriptionIn(Message request) {
        if (request instanceof Subscription subscription) {
            return subscription.getName();
        }
        FieldDescriptor field = request.getDescriptorForType().findFieldByName("subscription");
        Object value = field == null ? "" : request.getField(field);
        return value instanceof Message inner ? subscriptionIn(inner) : value.toString();
    }
}
