package dev.sluice.server.transport;

import com.google.iam.v1.SetIamPolicyRequest;
import com.google.protobuf.Message;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.SeekRequest;
import com.google.pubsub.v1.UpdateSubscriptionRequest;
import com.google.pubsub.v1.UpdateTopicRequest;
import com.google.pubsub.v1.ValidateMessageRequest;
import dev.sluice.server.api.ApiException;
import io.grpc.Status;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/**
 * Any REST body gives a request that gRPC could have carried, or INVALID_ARGUMENT. An input is a byte that picks the type of
 * request, and the body. To fuzz, put {@code com.code-intelligence:jazzer} on the test class path and run
 * {@code com.code_intelligence.jazzer.Jazzer} with this as its {@code --target_class}.
 */
public final class JsonRequestFuzzTarget {
    private static final List<Message> TYPES = List.of(
            PublishRequest.getDefaultInstance(),
            PullRequest.getDefaultInstance(),
            UpdateSubscriptionRequest.getDefaultInstance(),
            UpdateTopicRequest.getDefaultInstance(),
            SeekRequest.getDefaultInstance(),
            SetIamPolicyRequest.getDefaultInstance(),
            ValidateMessageRequest.getDefaultInstance());

    private JsonRequestFuzzTarget() {}

    public static void fuzzerTestOneInput(byte[] bytes) throws IOException {
        reads(bytes);
    }

    /** Returns whether the body is a request. */
    public static boolean reads(byte[] bytes) throws IOException {
        if (bytes.length == 0) {
            return false;
        }
        Message type = TYPES.get(Byte.toUnsignedInt(bytes[0]) % TYPES.size());
        Message.Builder request = type.newBuilderForType();
        try {
            JsonRequest.merge("The body", Arrays.copyOfRange(bytes, 1, bytes.length), request, values -> {});
        } catch (ApiException refused) {
            require(refused.code() == Status.Code.INVALID_ARGUMENT, "The refusal has another status");
            return false;
        }
        Message read = request.build();
        require(
                type.getParserForType().parseFrom(read.toByteString()).equals(read),
                "The request changes when it is encoded");
        return true;
    }

    private static void require(boolean holds, String problem) {
        if (!holds) {
            throw new AssertionError(problem);
        }
    }
}
