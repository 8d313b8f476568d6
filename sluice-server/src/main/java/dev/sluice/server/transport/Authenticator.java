package dev.sluice.server.transport;

import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.server.DecoratingHttpServiceFunction;
import com.linecorp.armeria.server.HttpService;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.access.AccessOptions;
import dev.sluice.server.access.Principal;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.cluster.PeerConnection;
import io.grpc.Status.Code;
import io.netty.util.AttributeKey;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds out who is calling, from the headers alone, so that a stranger's body is never read. */
public final class Authenticator implements DecoratingHttpServiceFunction {
    private static final AttributeKey<Principal> PRINCIPAL = AttributeKey.valueOf(Authenticator.class, "PRINCIPAL");
    private static final Set<String> PUBLIC = Set.of("/", "/livez", "/readyz", "/console");
    private static final String BEARER = "Bearer ";

    private final AccessOptions access;
    private final BrowserGuard browsers;
    private final BooleanSupplier started;
    private final Predicate<String> isServersToken;

    /** @param started false while a call could get NOT_FOUND, which clients do not retry, for a resource about to be made */
    public Authenticator(
            AccessOptions access, BrowserGuard browsers, BooleanSupplier started, Predicate<String> isServersToken) {
        this.isServersToken = isServersToken;
        this.started = started;
        this.access = access;
        this.browsers = browsers;
    }

    /** Empty on a server that has no tokens. */
    static Optional<Principal> principalOf(ServiceRequestContext context) {
        return Optional.ofNullable(context.attr(PRINCIPAL));
    }

    static ApiException noToken() {
        return new ApiException(Code.UNAUTHENTICATED, "This server needs the header 'Authorization: Bearer TOKEN'.");
    }

    /** Answers a call that has not been started, in its own protocol. */
    static HttpResponse refuse(ServiceRequestContext context, HttpRequest request, ApiException reason) {
        return GrpcEndpoint.isGrpc(request) ? GrpcEndpoint.refuse(reason) : RestJson.error(context, reason);
    }

    @Override
    public HttpResponse serve(HttpService next, ServiceRequestContext context, HttpRequest request) throws Exception {
        Http2Streams.endAnsweredStreamsCleanly(context);
        try {
            if (browsers.tls() && !context.sessionProtocol().isTls()) {
                throw ApiException.precondition("This server takes calls only over TLS.");
            }
            browsers.check(
                    Objects.requireNonNullElse(request.authority(), ""),
                    request.headers().get(HttpHeaderNames.ORIGIN),
                    context.sessionProtocol().isMultiplex());
            if (context.path().startsWith("/" + Authorizer.PEERS + "/")) {
                if (!isServersToken.test(request.headers().get(PeerConnection.TOKEN_HEADER, ""))) {
                    throw new ApiException(Code.UNAUTHENTICATED, "Only the service's servers may make this call.");
                }
            } else if (!started.getAsBoolean() && needsResources(context.path())) {
                throw ApiException.unavailable("The server is starting. Try again.");
            } else if (access.enforced() && !isPublic(context.path())) {
                context.setAttr(PRINCIPAL, authenticate(request.headers().get(HttpHeaderNames.AUTHORIZATION)));
            }
        } catch (ApiException refusal) {
            return refuse(context, request, refusal);
        }
        return next.serve(context, request);
    }

    private Principal authenticate(@Nullable String authorization) {
        if (authorization == null || !authorization.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            throw noToken();
        }
        return access.holderOf(authorization.substring(BEARER.length()).strip())
                .orElseThrow(() -> new ApiException(Code.UNAUTHENTICATED, "This server does not know that token."));
    }

    /** Scripts wait for {@code /}, as they do for the emulator's. */
    private static boolean needsResources(String path) {
        return !path.equals("/livez") && !path.startsWith("/.well-known/");
    }

    private static boolean isPublic(String path) {
        return PUBLIC.contains(path) || path.startsWith("/console/") || path.startsWith("/.well-known/");
    }
}
