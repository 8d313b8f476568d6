package dev.sluice.server.transport;

import com.google.api.HttpBody;
import com.google.protobuf.ByteString;
import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import dev.sluice.server.access.AccessRules;
import dev.sluice.server.api.CallPools;
import dev.sluice.server.api.Futures;
import dev.sluice.server.monitor.Commands;
import dev.sluice.server.monitor.DeadLetterAdmin;
import dev.sluice.server.monitor.Overviews;
import dev.sluice.server.monitor.Peeks;
import dev.sluice.server.monitor.StatusReporter;
import dev.sluice.server.proto.OperationsGrpc;
import io.grpc.MethodDescriptor;
import io.grpc.protobuf.ProtoUtils;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

/** Says which code serves each of the calls that Sluice adds for operators. */
public final class OperationsApi {
    private static final MethodDescriptor<Empty, HttpBody> METRICS = MethodDescriptor.newBuilder(
                    ProtoUtils.marshaller(Empty.getDefaultInstance()),
                    ProtoUtils.marshaller(HttpBody.getDefaultInstance()))
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName(AccessRules.GET_METRICS)
            .build();

    /** Each is about the subscription that its request names, and is for that subscription's owner to serve. */
    final List<Rpc<?, ?>> rpcs = new ArrayList<>();

    /** It is about this server alone, and is served only at {@code /metrics}. */
    final Rpc<Empty, HttpBody> metrics;

    final OverviewApi overview;

    private final Readiness readiness;

    /** The supplier returns the meters in Prometheus's text format, and may block. */
    public OperationsApi(
            Overviews overviews,
            StatusReporter reporter,
            Peeks peeks,
            DeadLetterAdmin letters,
            Commands commands,
            Supplier<String> scrape,
            Readiness readiness,
            CallPools pools) {
        this.readiness = readiness;
        overview = new OverviewApi(overviews, readiness, pools.reads());
        add(pools.inspections(), OperationsGrpc.getGetStatusMethod(), reporter::status);
        add(pools.inspections(), OperationsGrpc.getDiagnoseMethod(), reporter::diagnose);
        add(pools.inspections(), OperationsGrpc.getPeekMethod(), peeks::peek);

        add(pools.inspections(), OperationsGrpc.getListDeadLettersMethod(), letters::list);
        add(pools.changes(), OperationsGrpc.getRedriveMethod(), letters::redrive);
        add(pools.changes(), OperationsGrpc.getDeadLetterMethod(), letters::deadLetter);

        add(pools.inspections(), OperationsGrpc.getPreviewSeekMethod(), commands::previewSeek);
        add(pools.changes(), OperationsGrpc.getMoveMethod(), commands::move);
        add(pools.changes(), OperationsGrpc.getPauseMethod(), commands::pause);
        add(pools.changes(), OperationsGrpc.getResumeMethod(), commands::resume);

        // An outage is when meters are wanted most, so this one does not need Kafka.
        metrics = rpc(
                pools.metrics(),
                METRICS,
                request -> HttpBody.newBuilder()
                        .setContentType("text/plain; version=0.0.4; charset=utf-8")
                        .setData(ByteString.copyFromUtf8(scrape.get()))
                        .build());
    }

    private <Q extends Message, R extends Message> void add(
            Executor pool, MethodDescriptor<Q, R> method, Function<Q, R> call) {
        rpcs.add(rpc(pool, method, request -> {
            readiness.require();
            return call.apply(request);
        }));
    }

    private static <Q extends Message, R extends Message> Rpc<Q, R> rpc(
            Executor pool, MethodDescriptor<Q, R> method, Function<Q, R> call) {
        return new Rpc<>(method, (request, caller) -> Futures.supply(() -> call.apply(request), pool));
    }
}
