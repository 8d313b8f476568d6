package dev.sluice.server.transport;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.base.Ascii;
import com.google.common.base.Enums;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import com.linecorp.armeria.common.AggregatedHttpRequest;
import com.linecorp.armeria.common.AggregationOptions;
import com.linecorp.armeria.common.ExchangeType;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.MediaType;
import com.linecorp.armeria.common.util.Exceptions;
import com.linecorp.armeria.server.HttpService;
import com.linecorp.armeria.server.RoutingContext;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import io.grpc.Status.Code;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.regex.Matcher;

/** The API over REST. */
final class RestEndpoint implements HttpService {
    /** The largest publish in base64, with room for its JSON. */
    private static final int MAX_REQUEST_BYTES = 32 << 20;

    /** Parameters that Google's tools add to every call. */
    private static final Set<String> STANDARD_PARAMETERS =
            Set.of("alt", "enum-encoding", "prettyPrint", "fields", "key", "access_token", "quotaUser", "userProject");

    private final List<RestRoute> routes;

    RestEndpoint(Gate api) {
        routes = api.rpcs().stream()
                .filter(rpc -> !Gate.isForPeers(rpc))
                .flatMap(RestRoute::of)
                .sorted(Comparator.comparing(route -> !route.hasVerb()))
                .toList();
    }

    /** Reserves room for the body by its declared length, or else as it arrives. */
    static Consumer<HttpData> countBody(ServiceRequestContext context, HttpRequest request) {
        CallMemory memory = CallMemory.of(context);
        long declared = Math.max(0, request.headers().contentLength());
        if (declared > MAX_REQUEST_BYTES) {
            throw tooLarge();
        }
        memory.expect(declared);
        memory.arrived(0, false);
        AtomicLong received = new AtomicLong();
        return data -> {
            long total = received.addAndGet(data.length());
            if (total > MAX_REQUEST_BYTES) {
                throw tooLarge();
            }
            memory.expect(Math.min(data.length(), Math.max(0, total - declared)));
            memory.arrived(data.length(), false);
        };
    }

    @Override
    public ExchangeType exchangeType(RoutingContext context) {
        return ExchangeType.REQUEST_STREAMING;
    }

    @Override
    public HttpResponse serve(ServiceRequestContext context, HttpRequest request) {
        CompletableFuture<HttpResponse> response = new CompletableFuture<>();
        Consumer<ApiException> onError = reason -> response.complete(Json.error(context, reason));
        Futures.whenDone(
                request.aggregate(AggregationOptions.usePooledObjects(context.alloc(), context.eventLoop())),
                context.eventLoop(),
                whole -> {
                    CallMemory.of(context).arrived(0, true);
                    try (HttpData unused = whole.content()) {
                        dispatch(
                                context, whole, message -> response.complete(Json.response(context, message)), onError);
                    }
                },
                failure -> onError.accept(explain(failure)));
        return HttpResponse.of(response);
    }

    private void dispatch(
            ServiceRequestContext context,
            AggregatedHttpRequest http,
            Consumer<Message> onResponse,
            Consumer<ApiException> onError) {
        String method =
                http.headers().get("x-http-method-override", http.method().name());
        for (RestRoute route : routes) {
            Matcher path = route.path().matcher(context.decodedPath());
            if (route.method().equals(method) && path.matches()) {
                Message.Builder request = route.newRequest();
                readBody(http, route.body(), request, CallMemory.of(context));
                Json.merge("The query", query(context), request);
                Json.merge("The path", Map.of(route.field(), path.group(1)), request);
                call(route.rpc(), request.build(), context, onResponse, onError);
                return;
            }
        }
        throw new ApiException(Code.NOT_FOUND, "Sluice has no call " + method + " " + context.decodedPath() + ".");
    }

    @SuppressWarnings("unchecked") // The route built the request from this call's own prototype.
    private static <Q extends Message, R extends Message> void call(
            Rpc<Q, R> rpc,
            Message request,
            ServiceRequestContext context,
            Consumer<Message> onResponse,
            Consumer<ApiException> onError) {
        rpc.serve((Q) request, context, onResponse::accept, onError);
    }

    private static void readBody(AggregatedHttpRequest http, String field, Message.Builder request, CallMemory memory) {
        if (http.content().isEmpty() || field.isEmpty()) {
            return;
        }
        MediaType type = http.contentType();
        if (type == null || !type.isJson()) {
            throw invalid("Content-Type", "must be application/json");
        }
        JsonRequest.merge(
                "The body",
                decompressed(http, memory),
                field.equals("*")
                        ? request
                        : request.getFieldBuilder(request.getDescriptorForType().findFieldByName(field)),
                memory::expectValues);
    }

    private static byte[] decompressed(AggregatedHttpRequest http, CallMemory memory) {
        byte[] body = http.content().array();
        String encoding = Ascii.toUpperCase(http.headers().get(HttpHeaderNames.CONTENT_ENCODING, "identity"));
        if (encoding.equals("IDENTITY")) {
            return body;
        }
        try {
            return Enums.getIfPresent(Compression.class, encoding.replace("X-", ""))
                    .toJavaUtil()
                    .orElseThrow(() -> invalid("Content-Encoding", "must be gzip or deflate"))
                    .inflate(UnsafeByteOperations.unsafeWrap(body), MAX_REQUEST_BYTES, memory)
                    .orElseThrow(RestEndpoint::tooLarge)
                    .toByteArray();
        } catch (IOException e) {
            throw invalid("The body", "cannot be decompressed: " + e.getMessage());
        }
    }

    private static ApiException tooLarge() {
        return invalid("The body", "must be at most " + MAX_REQUEST_BYTES + " bytes");
    }

    private static Map<String, String> query(ServiceRequestContext context) {
        Map<String, String> fields = new HashMap<>();
        context.queryParams().forEach((name, value) -> {
            if (!name.startsWith("$") && !STANDARD_PARAMETERS.contains(name)) {
                fields.merge(name, value, (first, second) -> first + "," + second);
            }
        });
        return fields;
    }

    private static ApiException explain(Throwable failure) {
        Throwable cause = Exceptions.peel(failure);
        return cause instanceof ApiException refusal ? refusal : invalid("The body", "could not be read: " + cause);
    }
}
