package dev.sluice.server.transport;

import com.google.iam.v1.IAMPolicyGrpc;
import com.google.protobuf.Message;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.access.PolicyAdmin;
import dev.sluice.server.access.Principal;
import dev.sluice.server.api.CallPools;
import dev.sluice.server.api.Futures;
import io.grpc.MethodDescriptor;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;

/** Says which code serves each of the IAM calls. Any server answers them itself. */
public record IamApi(PolicyAdmin policies, CallPools pools) {
    List<Rpc<?, ?>> rpcs(Readiness server) {
        return List.of(
                rpc(
                        server,
                        pools.reads(),
                        IAMPolicyGrpc.getGetIamPolicyMethod(),
                        (request, who) -> policies.get(request)),
                rpc(server, pools.changes(), IAMPolicyGrpc.getSetIamPolicyMethod(), policies::set),
                rpc(server, pools.reads(), IAMPolicyGrpc.getTestIamPermissionsMethod(), policies::test));
    }

    private static <Q extends Message, R extends Message> Rpc<Q, R> rpc(
            Readiness server,
            Executor pool,
            MethodDescriptor<Q, R> method,
            BiFunction<Q, Optional<Principal>, R> call) {
        return new Rpc<>(method, (request, caller) -> {
            server.whyUnready().ifPresent(reason -> {
                throw reason;
            });
            Optional<Principal> who = Authenticator.principalOf(ServiceRequestContext.current());
            return Futures.supply(() -> call.apply(request, who), pool);
        });
    }
}
