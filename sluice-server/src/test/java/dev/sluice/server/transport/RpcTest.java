package dev.sluice.server.transport;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Empty;
import com.google.pubsub.v1.ModifyAckDeadlineRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import com.linecorp.armeria.common.HttpMethod;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.memory.MemoryBudget;
import io.grpc.Status;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class RpcTest {
    @Test
    void anExtensionIsNotConfirmedOnceItHasRunOut() {
        assertThat(extend(1, Duration.ofMillis(1100))).isEqualTo(Status.Code.UNAVAILABLE);
        assertThat(extend(600, Duration.ofMillis(1))).isEqualTo(Status.Code.OK);
        assertThat(extend(0, Duration.ofMillis(1))).isEqualTo(Status.Code.OK);
    }

    private static Status.Code extend(int seconds, Duration delay) {
        CompletableFuture<Status.Code> answer = new CompletableFuture<>();
        ServiceRequestContext context = ServiceRequestContext.of(HttpRequest.of(HttpMethod.POST, "/"));
        new CallMemory(new MemoryBudget(1 << 30, System::nanoTime), context).begin();
        new Rpc<>(
                        SubscriberGrpc.getModifyAckDeadlineMethod(),
                        (request, caller) -> new CompletableFuture<Empty>()
                                .completeOnTimeout(Empty.getDefaultInstance(), delay.toMillis(), TimeUnit.MILLISECONDS))
                .serve(
                        ModifyAckDeadlineRequest.newBuilder()
                                .setAckDeadlineSeconds(seconds)
                                .build(),
                        context,
                        done -> answer.complete(Status.Code.OK),
                        refusal -> answer.complete(refusal.code()));
        return answer.join();
    }
}
