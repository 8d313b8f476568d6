package dev.sluice.server.transport;

import com.linecorp.armeria.common.ExchangeType;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpObject;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.stream.SubscriptionOption;
import com.linecorp.armeria.server.HttpService;
import com.linecorp.armeria.server.RoutingContext;
import com.linecorp.armeria.server.ServiceRequestContext;
import com.linecorp.armeria.server.SimpleDecoratingHttpService;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.memory.MemoryBudget;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.reactivestreams.Publisher;

/** Gives each call its {@link CallMemory}, and has its body counted before the service reads any of it. Thread-safe. */
final class CallMeter {
    private final MemoryBudget budget;
    private final Set<Call> calls = ConcurrentHashMap.newKeySet();

    /** Makes what copies each piece of one call's body and gives the service a stand-in. Both may throw to refuse the call. */
    interface BodyCollector extends BiFunction<ServiceRequestContext, HttpRequest, UnaryOperator<HttpData>> {}

    CallMeter(MemoryBudget budget) {
        this.budget = budget;
    }

    HttpService meter(HttpService service, BodyCollector collectors) {
        return new SimpleDecoratingHttpService(service) {
            /** Armeria would otherwise collect the whole body before anything here has seen its headers. */
            @Override
            public ExchangeType exchangeType(RoutingContext routing) {
                return service.exchangeType(routing) == ExchangeType.UNARY
                        ? ExchangeType.REQUEST_STREAMING
                        : service.exchangeType(routing);
            }

            @Override
            public HttpResponse serve(ServiceRequestContext context, HttpRequest request) throws Exception {
                HttpRequest counted;
                try {
                    open(context, request);
                    counted = through(collectors.apply(context, request), context, request);
                } catch (ApiException refusal) {
                    return Authenticator.refuse(context, request, refusal);
                }
                context.updateRequest(counted);
                return service.serve(context, counted);
            }
        };
    }

    /** While memory is short, ends the calls that hold some and whose clients send or read too slowly. */
    void endStalledCalls() {
        if (budget.isShort()) {
            calls.forEach(call -> call.context.eventLoop().execute(call::endIfStalled));
        }
    }

    private static HttpRequest through(
            UnaryOperator<HttpData> collector, ServiceRequestContext context, HttpRequest request) {
        HttpRequest standIns = request.mapData(piece -> {
            // Armeria releases the piece itself if this throws.
            HttpData standIn = collector.apply(piece);
            piece.close();
            return standIn;
        });
        // Asked for the whole of a mapped request, Armeria collects it first and maps it after. A plain publisher
        // prevents that.
        Publisher<HttpObject> asTheyArrive = subscriber ->
                standIns.subscribe(subscriber, context.eventLoop(), SubscriptionOption.WITH_POOLED_OBJECTS);
        return HttpRequest.of(request.headers(), asTheyArrive);
    }

    private void open(ServiceRequestContext context, HttpRequest request) {
        Call call = new Call(context, request, new CallMemory(budget, context));
        calls.add(call);
        Futures.whenDone(context.log().whenComplete(), Runnable::run, log -> call.close(), failure -> call.close());
        call.memory.begin();
    }

    private final class Call {
        private final ServiceRequestContext context;
        private final HttpRequest request;
        private final CallMemory memory;
        private final CallStream stream;

        Call(ServiceRequestContext context, HttpRequest request, CallMemory memory) {
            this.context = context;
            this.request = request;
            this.memory = memory;
            stream = new CallStream(context);
        }

        void endIfStalled() {
            if (!calls.contains(this)) {
                return;
            }
            if (memory.isResponseStalled()) {
                stream.cutOff();
            } else if (memory.isRequestStalled()) {
                request.abort(ApiException.unavailable(
                        "The request arrives too slowly while the server is short of memory. Try again."));
            }
        }

        void close() {
            calls.remove(this);
            memory.close();
        }
    }
}
