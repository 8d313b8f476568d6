package dev.sluice.server.transport;

import com.google.iam.v1.IAMPolicyGrpc;
import com.google.protobuf.Message;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.access.PolicyAdmin;
import dev.sluice.server.access.Principal;
import io.grpc.MethodDescriptor;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;

/** Which code serves each of the IAM calls. Any server answers them itself. */
public record IamApi(PolicyAdmin policies, Executor blocking) {
    List<Rpc<?, ?>> rpcs(Readiness server) {
        return List.of(
                rpc(server, IAMPolicyGrpc.getGetIamPolicyMethod(), (request, who) -> policies.get(request)),
                rpc(server, IAMPolicyGrpc.getSetIamPolicyMethod(), policies::set),
                rpc(server, IAMPolicyGrpc.getTestIamPermissionsMethod(), policies::test));
    }

    private <Q extends Message, R extends Message> Rpc<Q, R> rpc(
            Readiness server, MethodDescriptor<Q, R> method, BiFunction<Q, Optional<Principal>, R> call) {
        return new Rpc<>(method, (request, caller) -> {
            server.whyUnready().ifPresent(reason -> {
                throw reason;
            });
            Optional<Principal> who = Door.principalOf(ServiceRequestContext.current());
            return CompletableFuture.supplyAsync(() -> call.apply(request, who), blocking);
        });
    }
}
