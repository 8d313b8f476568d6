package dev.sluice.server.sink.push;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.Subscription;
import com.nimbusds.jwt.SignedJWT;
import dev.sluice.server.kafka.Messages;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.URLDecoder;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.Base64;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RequestTest {
    private static final String TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Host",
                "content-length",
                "Transfer-Encoding",
                "AUTHORIZATION",
                "Cookie",
                "Expect",
                "X-Forwarded-For",
                "x_forwarded_for",
                "x-goog-pubsub-message-id",
                "x-sluice-attributes",
                "X-HTTP-Method-Override",
                ":path",
                "a b",
                "a\r\nb",
                "größe"
            })
    void anAttributeCannotSetAHeaderThatFramesRoutesOrIdentifies(String name) {
        HttpHeaders headers = headers(true, message().putAttributes(name, "forged"));
        assertThat(headers.entries().stream().map(Map.Entry::getValue)).doesNotContain("forged");
        assertThat(URLDecoder.decode(headers.get("x-sluice-attributes"), UTF_8)).isEqualTo(name + "=forged");
    }

    @ParameterizedTest
    @CsvSource({"'a\nb', a%0Ab", "' a', %20a", "é+, %C3%A9%2B"})
    void aValueThatAHeaderWouldChangeIsEncoded(String value, String encoded) {
        HttpHeaders headers =
                headers(true, message().putAttributes("note", value).setOrderingKey(value));
        assertThat(headers.get("x-sluice-attributes")).isEqualTo("note=" + encoded);
        assertThat(headers.get("x-sluice-ordering-key")).isEqualTo(encoded);
        assertThat(headers.contains("note") || headers.contains("x-goog-pubsub-ordering-key"))
                .isFalse();
    }

    @ParameterizedTest
    @CsvSource({"'', false", "googclient_, false", "'', true", "googclient_, true"})
    void traceContextPassesOnce(String prefix, boolean metadata) {
        HttpHeaders headers = headers(
                metadata,
                message().putAttributes(prefix + "traceparent", TRACE).putAttributes(prefix + "tracestate", "a=1,b=2"));
        assertThat(headers.getAll("traceparent")).containsExactly(TRACE);
        assertThat(headers.getAll("tracestate")).containsExactly("a=1,b=2");
    }

    @Test
    void malformedTraceContextIsLeftOut() {
        assertThat(headers(false, message().putAttributes("traceparent", TRACE + "\r\na: b"))
                        .contains("traceparent"))
                .isFalse();
        assertThat(headers(false, message().putAttributes("traceparent", TRACE).putAttributes("tracestate", "a\nb"))
                        .contains("tracestate"))
                .isFalse();
    }

    @Test
    void aRefusedBinaryHeaderLosesOnlyItsSecondCopy() {
        byte[] value = new byte[4096];
        new Random(1).nextBytes(value);
        var record = new ConsumerRecord<byte[], byte[]>("t", 0, 0, new byte[] {'k'}, new byte[0]);
        record.headers().add("blob", value);
        PubsubMessage message = Messages.toMessage(record);
        Outcome refused = Outcome.ofFailure(431, null, Instant.EPOCH);

        HeaderLimits limits = new HeaderLimits(1);
        assertThat(limits.sendsAgain(refused, format(true).headers(message, limits.room()), Duration.ZERO))
                .isTrue();
        HttpHeaders headers = format(true).headers(message, limits.room()).all();
        assertThat(URLDecoder.decode(headers.get("x-sluice-attributes"), UTF_8))
                .isEqualTo("blob=" + Base64.getEncoder().encodeToString(value));
        assertThat(headers.get("x-goog-pubsub-ordering-key")).isEqualTo("k");
        assertThat(headers.get("x-sluice-omitted")).isEqualTo("1");
        assertThat(format(true).headers(message, 0).omitted()).isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource({
        "431, 1, 1, 0, true",
        "494, 1, 1, 0, true",
        "431, 0, 1, 0, false",
        "431, 9, 1, 10, false",
        "400 400, 9, 2, 0, true",
        "400, 9, 2, 0, false",
        "400 400, 9, 1, 0, false",
        "400 400, 7, 2, 0, false",
        "413 413, 9, 2, 0, false",
        "500 500, 9, 2, 0, false"
    })
    void headersAreCutOnlyWhenTheirSizeIsTheCause(
            String statuses, int kilobytes, int attempt, int seconds, boolean cut) {
        PubsubMessage.Builder message = message();
        for (int i = 0; i < kilobytes; i++) {
            message.putAttributes("a" + i, "x".repeat(1000));
        }
        HeaderLimits limits = new HeaderLimits(attempt);
        for (String status : statuses.split(" ", -1)) {
            limits.sendsAgain(
                    Outcome.ofFailure(Integer.parseInt(status), null, Instant.EPOCH),
                    format(true).headers(message.build(), limits.room()),
                    Duration.ofSeconds(seconds));
        }
        assertThat(limits.room() < HeaderLimits.LARGEST).isEqualTo(cut);
    }

    @Test
    void aTokenIsRenewedWithHalfItsLifeLeft() throws Exception {
        AtomicLong seconds = new AtomicLong(1000);
        InstantSource time = () -> Instant.ofEpochSecond(seconds.get());
        Bearer bearer = new Bearer(
                new SigningKey(SigningKey.generate()),
                new Bearer.Claims("issuer", "a@example.com", "\"quoted\""),
                time.withZone(ZoneOffset.UTC));
        String first = bearer.get();
        seconds.addAndGet(1799);
        assertThat(bearer.get()).isEqualTo(first);
        seconds.addAndGet(1);
        var claims = SignedJWT.parse(bearer.get().substring("Bearer ".length())).getJWTClaimsSet();
        assertThat(claims.getExpirationTime()).isEqualTo(Instant.ofEpochSecond(2800 + 3600));
        assertThat(claims.getAudience()).containsExactly("\"quoted\"");
    }

    private static PubsubMessage.Builder message() {
        return PubsubMessage.newBuilder().setMessageId("1");
    }

    private static HttpHeaders headers(boolean metadata, PubsubMessage.Builder message) {
        return format(metadata).headers(message.build(), HeaderLimits.LARGEST).all();
    }

    private static PushFormat format(boolean metadata) {
        Subscription.Builder settings = Subscription.newBuilder().setName("projects/p/subscriptions/hook");
        if (metadata) {
            settings.getPushConfigBuilder().getNoWrapperBuilder().setWriteMetadata(true);
        }
        return new PushFormat(settings.build(), PushUrl.parse("http://hook.example/"));
    }
}
