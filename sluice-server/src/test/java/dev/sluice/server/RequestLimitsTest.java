package dev.sluice.server;

import static dev.sluice.server.RawCalls.field;
import static dev.sluice.server.RawCalls.gzip;
import static dev.sluice.server.RawCalls.publishOf;
import static dev.sluice.server.RawCalls.repeat;
import static dev.sluice.server.RawCalls.utf8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PubsubMessage;
import io.grpc.CallOptions;
import io.grpc.Status;
import java.net.http.HttpResponse;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class RequestLimitsTest {
    private Pubsub pubsub;
    private String topic;

    @BeforeEach
    void makeTopic(Pubsub shared) {
        pubsub = shared;
        topic = pubsub.topic();
    }

    @Test
    void aGrpcRequestOfTooManyValuesIsRefusedBeforeTheyAreMade() {
        assertInvalid("400000 values", repeat(field(2, new byte[0]), 1_000_000), CallOptions.DEFAULT);
        assertInvalid("400000 values", repeat(new byte[] {0x78, 0}, 1_000_000), CallOptions.DEFAULT);
        assertInvalid("nested at most 64", repeat(new byte[] {0x7B}, 100_000), CallOptions.DEFAULT);
    }

    @Test
    void aGrpcRequestThatIsTooLargeIsRefusedWhetherOrNotItIsCompressed() {
        byte[] large = field(2, field(1, new byte[17 << 20]));

        assertInvalid("too large", large, CallOptions.DEFAULT);
        assertInvalid("too large", large, CallOptions.DEFAULT.withCompression("gzip"));
        assertThat(pubsub.publish(topic, "the connection still works")).hasSize(1);
    }

    @Test
    void thePublishWithTheMostValuesIsTaken() {
        PubsubMessage.Builder message = Pubsub.message("x");
        for (int i = 0; i < 100; i++) {
            message.putAttributes("k" + i, "v");
        }

        assertThat(pubsub.publish(topic, Collections.nCopies(1000, message.build())))
                .hasSize(1000);
    }

    @Test
    void aRestRequestOfTooManyValuesIsRefused() throws Exception {
        assertInvalid("400000 values", topic + ":publish", "{'messages':[" + "{},".repeat(1_000_000) + "{}]}");
    }

    @Test
    void aNumberThatWouldTakeLongToParseIsRefused() throws Exception {
        String pull = pubsub.subscription(topic) + ":pull";
        String digits = "9".repeat(1_000_000);

        for (String number : List.of("'" + digits + "'", digits, "'1e999999999'", "1e-999999999")) {
            assertInvalid("maxMessages", pull, "{'maxMessages':" + number + "}");
        }
    }

    @Test
    void aRestBodyMayBeCompressedButNotBeyondTheLimit() throws Exception {
        String subscription = pubsub.subscription(topic);
        String publish = topic + ":publish";
        byte[] small = gzip(utf8("{'messages':[{'data':'aGk='}]}"));
        byte[] large = gzip(utf8("{" + " ".repeat(33 << 20) + "}"));

        assertThat(RawCalls.rest(pubsub.endpoint, publish, small, "Content-Encoding", "gzip")
                        .statusCode())
                .isEqualTo(200);
        assertThat(RawCalls.rest(pubsub.endpoint, publish, large, "Content-Encoding", "gzip")
                        .body())
                .contains("INVALID_ARGUMENT", "at most 33554432 bytes");
        assertInvalid("at most 33554432 bytes", publish, " ".repeat(33 << 20));
        pubsub.drain(subscription, "hi");
    }

    private void assertInvalid(String text, byte[] fields, CallOptions options) {
        Status status =
                RawCalls.grpc(pubsub.channel, PublisherGrpc.getPublishMethod(), publishOf(topic, fields), options);
        assertThat(status.getCode()).as(status.toString()).isEqualTo(Status.Code.INVALID_ARGUMENT);
        assertThat(status.getDescription()).contains(text);
    }

    private void assertInvalid(String text, String path, String body) throws Exception {
        HttpResponse<String> response = RawCalls.rest(pubsub.endpoint, path, utf8(body));
        assertThat(response.body()).contains("INVALID_ARGUMENT", text);
    }
}
