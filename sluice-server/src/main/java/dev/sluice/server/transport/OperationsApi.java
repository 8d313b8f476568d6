package dev.sluice.server.transport;

import com.google.api.HttpBody;
import com.google.protobuf.ByteString;
import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import dev.sluice.server.access.Rules;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.monitor.DeadLetterAdmin;
import dev.sluice.server.monitor.Inspection;
import dev.sluice.server.proto.OperationsGrpc;
import io.grpc.MethodDescriptor;
import io.grpc.protobuf.ProtoUtils;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/** Which code serves each of Sluice's own calls. */
final class OperationsApi {
    private static final MethodDescriptor<Empty, HttpBody> METRICS = MethodDescriptor.newBuilder(
                    ProtoUtils.marshaller(Empty.getDefaultInstance()),
                    ProtoUtils.marshaller(HttpBody.getDefaultInstance()))
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName(Rules.GET_METRICS)
            .build();

    /** Each is about the subscription that its request names, and is for that subscription's owner to serve. */
    final List<Rpc<?, ?>> rpcs = new ArrayList<>();

    /** It is about this server alone, and is served only at {@code /metrics}. */
    final Rpc<Empty, HttpBody> metrics;

    private final Readiness readiness;
    private final Executor blocking;

    OperationsApi(Parts parts, Readiness readiness, Executor blocking) {
        this.readiness = readiness;
        this.blocking = blocking;
        Inspection inspection = new Inspection(parts, readiness.kafka());
        add(OperationsGrpc.getGetStatusMethod(), inspection::status);
        add(OperationsGrpc.getDiagnoseMethod(), inspection::diagnose);
        add(OperationsGrpc.getPeekMethod(), inspection::peek);

        DeadLetterAdmin letters = new DeadLetterAdmin(parts);
        add(OperationsGrpc.getListDeadLettersMethod(), letters::list);
        add(OperationsGrpc.getRedriveMethod(), letters::redrive);
        add(OperationsGrpc.getDeadLetterMethod(), letters::deadLetter);

        // An outage is when meters are wanted most, so this one does not need Kafka.
        metrics = rpc(
                METRICS,
                request -> HttpBody.newBuilder()
                        .setContentType("text/plain; version=0.0.4; charset=utf-8")
                        .setData(ByteString.copyFromUtf8(inspection.metrics()))
                        .build());
    }

    private <Q extends Message, R extends Message> void add(MethodDescriptor<Q, R> method, Function<Q, R> call) {
        rpcs.add(rpc(method, request -> {
            readiness.require();
            return call.apply(request);
        }));
    }

    private <Q extends Message, R extends Message> Rpc<Q, R> rpc(MethodDescriptor<Q, R> method, Function<Q, R> call) {

        return new Rpc<>(
                method, (request, caller) -> CompletableFuture.supplyAsync(() -> call.apply(request), blocking));
    }
}
