package dev.sluice.server.transport;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.Message;
import com.linecorp.armeria.common.AggregatedHttpRequest;
import com.linecorp.armeria.common.ExchangeType;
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
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.regex.Matcher;

/** The API over REST. */
final class RestEndpoint implements HttpService {
    /** Parameters that Google's tools add to every call. */
    private static final Set<String> STANDARD_PARAMETERS =
            Set.of("alt", "enum-encoding", "prettyPrint", "fields", "key", "access_token", "quotaUser", "userProject");

    private final List<RestRoute> routes;

    RestEndpoint(Authorizer authorizer) {
        routes = authorizer.rpcs().stream()
                .filter(rpc -> !Authorizer.isForPeers(rpc))
                .flatMap(RestRoute::of)
                .sorted(Comparator.comparing(route -> !route.hasVerb()))
                .toList();
    }

    @Override
    public ExchangeType exchangeType(RoutingContext context) {
        return ExchangeType.REQUEST_STREAMING;
    }

    @Override
    public HttpResponse serve(ServiceRequestContext context, HttpRequest request) {
        CompletableFuture<HttpResponse> response = new CompletableFuture<>();
        Consumer<ApiException> onError = reason -> response.complete(RestJson.error(context, reason));
        Futures.whenDone(
                request.aggregate(),
                context.eventLoop(),
                whole -> dispatch(
                        context, whole, message -> response.complete(RestJson.response(context, message)), onError),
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
                readBody(http, route.body(), request, context);
                RestJson.merge("The query", query(context), request);
                RestJson.merge("The path", Map.of(route.field(), path.group(1)), request);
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

    private static void readBody(
            AggregatedHttpRequest http, String field, Message.Builder request, ServiceRequestContext context) {
        byte[] body = RestBody.of(context).take();
        if (body.length == 0 || field.isEmpty()) {
            return;
        }
        MediaType type = http.contentType();
        if (type == null || !type.isJson()) {
            throw invalid("Content-Type", "must be application/json");
        }
        JsonRequest.merge(
                "The body",
                body,
                field.equals("*")
                        ? request
                        : request.getFieldBuilder(request.getDescriptorForType().findFieldByName(field)),
                CallMemory.of(context)::expectValues);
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
