package dev.sluice.server;

import static dev.sluice.server.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullRequest;
import com.google.pubsub.v1.StreamingPullResponse;
import com.google.pubsub.v1.SubscriberGrpc;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A StreamingPull call that keeps what it is sent. */
final class TestStream implements AutoCloseable {
    private final ClientCall<StreamingPullRequest, StreamingPullResponse> call;
    private final BlockingQueue<StreamingPullResponse> responses = new LinkedBlockingQueue<>();
    private final CompletableFuture<Status> ended = new CompletableFuture<>();
    private final List<ReceivedMessage> unread = new ArrayList<>();

    /** @param reads false for a client that has stopped reading */
    TestStream(Channel channel, boolean reads) {
        call = channel.newCall(SubscriberGrpc.getStreamingPullMethod(), CallOptions.DEFAULT);
        call.start(
                new ClientCall.Listener<>() {
                    @Override
                    public void onMessage(StreamingPullResponse response) {
                        responses.add(response);
                    }

                    @Override
                    public void onClose(Status status, Metadata trailers) {
                        ended.complete(status);
                    }
                },
                new Metadata());
        if (reads) {
            call.request(Integer.MAX_VALUE);
        }
    }

    static StreamingPullRequest.Builder opening(String subscription) {
        return StreamingPullRequest.newBuilder()
                .setSubscription(subscription)
                .setStreamAckDeadlineSeconds(600)
                .setProtocolVersion(1);
    }

    void send(StreamingPullRequest.Builder request) {
        call.sendMessage(request.build());
    }

    void ack(List<ReceivedMessage> messages) {
        send(StreamingPullRequest.newBuilder().addAllAckIds(Pubsub.ackIds(messages)));
    }

    void halfClose() {
        call.halfClose();
    }

    StreamingPullResponse next() {
        Awaiting.until(() -> !responses.isEmpty() || ended.isDone());
        assertThat(responses)
                .as("responses of a stream that ended with %s", ended)
                .isNotEmpty();
        return responses.remove();
    }

    List<ReceivedMessage> take(int count) {
        while (unread.size() < count) {
            unread.addAll(next().getReceivedMessagesList());
        }
        List<ReceivedMessage> taken = List.copyOf(unread.subList(0, count));
        unread.subList(0, count).clear();
        return taken;
    }

    /** All messages that come before the answer to a keep-alive, which is sent after giving them a moment. */
    List<ReceivedMessage> rest() {
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(200));
        send(StreamingPullRequest.newBuilder());
        for (StreamingPullResponse response = next(); response.getReceivedMessagesCount() > 0; response = next()) {
            unread.addAll(response.getReceivedMessagesList());
        }
        return take(unread.size());
    }

    /** The messages that have arrived so far. */
    List<ReceivedMessage> arrived() {
        while (!responses.isEmpty()) {
            unread.addAll(responses.remove().getReceivedMessagesList());
        }
        return take(unread.size());
    }

    /** The messages of each response that has arrived so far. */
    List<List<ReceivedMessage>> arrivedBatches() {
        List<StreamingPullResponse> arrived = new ArrayList<>();
        responses.drainTo(arrived);
        return arrived.stream()
                .map(StreamingPullResponse::getReceivedMessagesList)
                .toList();
    }

    Status end() {
        return ended.copy()
                .orTimeout(Pubsub.PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join();
    }

    void assertEnds(Code code, String text) {
        assertRefused(code, text, () -> {
            throw end().asRuntimeException();
        });
    }

    @Override
    public void close() {
        call.cancel("done", null);
    }
}
