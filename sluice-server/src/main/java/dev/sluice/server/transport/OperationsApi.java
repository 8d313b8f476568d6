package dev.sluice.server.transport;

import com.google.api.HttpBody;
import com.google.protobuf.ByteString;
import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.delivery.Feeds;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.monitor.DeadLetterAdmin;
import dev.sluice.server.monitor.Inspection;
import dev.sluice.server.proto.OperationsGrpc;
import io.grpc.MethodDescriptor;
import io.grpc.protobuf.ProtoUtils;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Which code serves each of Sluice's own calls, and the permission that each needs. */
final class OperationsApi {
    private static final String GET = "pubsub.subscriptions.get";

    /** For calls that show messages or change which are unacked, as Pull and Seek do. */
    private static final String CONSUME = "pubsub.subscriptions.consume";

    private static final MethodDescriptor<Empty, HttpBody> METRICS = MethodDescriptor.newBuilder(
                    ProtoUtils.marshaller(Empty.getDefaultInstance()),
                    ProtoUtils.marshaller(HttpBody.getDefaultInstance()))
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("sluice.v1.Server/GetMetrics")
            .build();

    /** Each is about the subscription that its request names, and is for that subscription's owner to serve. */
    final List<Rpc<?, ?>> rpcs = new ArrayList<>();

    /** It is about this server alone, and is served only at {@code /metrics}. */
    final Rpc<Empty, HttpBody> metrics;

    /** By the method's full name. */
    final Map<String, String> permissions = new HashMap<>();

    private final KafkaHealth kafka;
    private final Feeds feeds;
    private final Executor blocking;

    OperationsApi(Parts parts, KafkaHealth kafka, Executor blocking) {
        this.kafka = kafka;
        this.feeds = parts.feeds();
        this.blocking = blocking;
        Inspection inspection = new Inspection(parts, kafka);
        add(OperationsGrpc.getGetStatusMethod(), GET, inspection::status);
        add(OperationsGrpc.getDiagnoseMethod(), GET, inspection::diagnose);
        add(OperationsGrpc.getPeekMethod(), CONSUME, inspection::peek);

        DeadLetterAdmin letters = new DeadLetterAdmin(parts);
        add(OperationsGrpc.getListDeadLettersMethod(), CONSUME, letters::list);
        add(OperationsGrpc.getRedriveMethod(), CONSUME, letters::redrive);
        add(OperationsGrpc.getDeadLetterMethod(), CONSUME, letters::deadLetter);

        // An outage is when meters are wanted most, so this one does not need Kafka.
        metrics = rpc(
                METRICS,
                "sluice.metrics.get",
                request -> HttpBody.newBuilder()
                        .setContentType("text/plain; version=0.0.4; charset=utf-8")
                        .setData(ByteString.copyFromUtf8(inspection.metrics()))
                        .build());
    }

    /** Why a load balancer should send callers elsewhere, if it should. */
    Optional<ApiException> whyUnready() {
        if (feeds.isStopping()) {
            return Optional.of(ApiException.unavailable("The server is stopping."));
        }
        return kafka.isUp() ? Optional.empty() : Optional.of(KafkaHealth.outage());
    }

    private <Q extends Message, R extends Message> void add(
            MethodDescriptor<Q, R> method, String permission, Function<Q, R> call) {
        rpcs.add(rpc(method, permission, request -> {
            kafka.requireUp();
            return call.apply(request);
        }));
    }

    private <Q extends Message, R extends Message> Rpc<Q, R> rpc(
            MethodDescriptor<Q, R> method, String permission, Function<Q, R> call) {
        permissions.put(method.getFullMethodName(), permission);
        return new Rpc<>(
                method, (request, caller) -> CompletableFuture.supplyAsync(() -> call.apply(request), blocking));
    }
}
