package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static dev.sluice.server.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.PushConfig;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.jwk.source.JWKSourceBuilder;
import com.nimbusds.jose.proc.JWSVerificationKeySelector;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.proc.DefaultJWTProcessor;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.PushEndpoint.Request;
import io.grpc.Status.Code;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What an endpoint is sent, and the life of a push subscription. */
@ExtendWith(SharedServer.class)
class PushTest {
    private static final String TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

    @Test
    void oneEndpointGetsWrappedMessagesOfManySubscriptions(Pubsub pubsub) throws Exception {
        try (var endpoint = new PushEndpoint()) {
            String topic = pubsub.topic();
            List<String> names = List.of(endpoint.subscribe(pubsub, topic), endpoint.subscribe(pubsub, topic));
            String id = pubsub.publish(
                            topic,
                            Pubsub.message("grüß").setOrderingKey("k").putAttributes("googclient_traceparent", TRACE))
                    .get(0);

            List<Request> requests = endpoint.await(2);
            assertThat(requests)
                    .map(request -> request.json().get("subscription").asText())
                    .containsExactlyInAnyOrderElementsOf(names);
            Request request = requests.get(0);
            String time = request.json().at("/message/publishTime").asText();
            assertThat(Duration.between(Instant.parse(time), Instant.now())).isBetween(Duration.ZERO, Pubsub.PATIENCE);
            assertThat(request.json().fieldNames()).toIterable().containsExactly("message", "subscription");
            assertThat(request.json().get("message"))
                    .isEqualTo(new ObjectMapper()
                            .valueToTree(Map.of(
                                    "attributes",
                                    Map.of("googclient_traceparent", TRACE),
                                    "data",
                                    "Z3LDvMOf",
                                    "orderingKey",
                                    "k",
                                    "messageId",
                                    id,
                                    "message_id",
                                    id,
                                    "publishTime",
                                    time,
                                    "publish_time",
                                    time)));
            assertThat(request.exchange().getRequestMethod()).isEqualTo("POST");
            assertThat("http://" + request.header("Host") + request.exchange().getRequestURI())
                    .isEqualTo(endpoint.url());
            assertThat(request.header("Content-Type")).isEqualTo("application/json");
            assertThat(request.header("traceparent")).isEqualTo(TRACE);
            names.forEach(pubsub::delete);
        }
    }

    @Test
    void unwrappedDataArrivesAsItIsAndAttributesCannotForgeHeaders(Pubsub pubsub) throws Exception {
        try (var endpoint = new PushEndpoint()) {
            String topic = pubsub.topic();
            var config = endpoint.config()
                    .setNoWrapper(PushConfig.NoWrapper.newBuilder().setWriteMetadata(true));
            String name = pubsub.subscription(topic, settings -> settings.setPushConfig(config));
            byte[] data = {0, -1, '\r', '\n'};
            String id = pubsub.publish(
                            topic,
                            PubsubMessage.newBuilder()
                                    .setData(ByteString.copyFrom(data))
                                    .putAllAttributes(Map.of(
                                            "color", "red", "Authorization", "mine", "note", "a\r\nX-Admin: yes")))
                    .get(0);

            Request request = endpoint.await(1).get(0);
            assertThat(request.body()).isEqualTo(data);
            assertThat(request.header("color")).isEqualTo("red");
            assertThat(request.header("x-goog-pubsub-message-id")).isEqualTo(id);
            assertThat(request.header("x-goog-pubsub-subscription-name")).isEqualTo(name);
            assertThat(Stream.of("Content-Type", "Authorization", "note", "X-Admin")
                            .map(request::header))
                    .containsOnlyNulls();
            assertThat(request.header("x-sluice-attributes").split("&", -1))
                    .containsExactlyInAnyOrder("Authorization=mine", "note=a%0D%0AX-Admin%3A%20yes");

            pubsub.publish(topic, PubsubMessage.newBuilder().putAttributes("Content-Type", "no type at all"));
            Request empty = endpoint.await(2).get(1);
            assertThat(empty.body()).isEmpty();
            assertThat(empty.header("Content-Type")).isEqualTo("no type at all");
            pubsub.delete(name);
        }
    }

    @Test
    void theBacklogStaysThroughPullToPushAndBack(Pubsub pubsub) throws Exception {
        try (var endpoint = new PushEndpoint(request -> request.text().equals("refused") ? 500 : 204)) {
            String topic = pubsub.topic();
            String name = pubsub.subscription(topic);
            pubsub.publish(topic, "pulled");
            pubsub.drain(name, "pulled");
            pubsub.publish(topic, "pushed", "refused");

            PushEndpoint.modify(pubsub, name, endpoint.config().putAttributes("x-goog-version", "v1beta2"));
            until(() -> endpoint.texts().containsAll(List.of("pushed", "refused")));
            assertRefused(Code.FAILED_PRECONDITION, "cannot be pulled", () -> pubsub.pullNow(name));
            PushEndpoint.modify(pubsub, name, endpoint.config());
            assertThat(pubsub.get(name).getPushConfig().getAttributesMap())
                    .containsExactly(entry("x-goog-version", "v1beta2"));

            PushEndpoint.modify(pubsub, name, PushConfig.newBuilder());
            pubsub.drain(name, "refused");
            assertThat(endpoint.texts()).doesNotContain("pulled").containsOnlyOnce("pushed");
            assertThat(pubsub.get(name).getPushConfig()).isEqualTo(PushConfig.getDefaultInstance());
        }
    }

    @Test
    void aSeekPushesAgainAndDetachingEndsThePushes(Pubsub pubsub) throws Exception {
        try (var endpoint = new PushEndpoint();
                var witness = new PushEndpoint()) {
            String topic = pubsub.topic();
            String name = endpoint.subscribe(pubsub, topic, settings -> settings.setRetainAckedMessages(true));
            pubsub.publish(topic, "first");
            endpoint.await(1);
            pubsub.seek(name, Timestamps.EPOCH);
            endpoint.await(2);

            pubsub.detach(name);
            String other = witness.subscribe(pubsub, topic);
            pubsub.publish(topic, "late");
            witness.await(1);
            assertThat(endpoint.texts()).containsExactly("first", "first");
            pubsub.delete(other);
        }
    }

    @Test
    void settingsThatCannotBeKeptAreRefused(Pubsub pubsub) throws Exception {
        try (var endpoint = new PushEndpoint()) {
            String topic = pubsub.topic();
            assertRefused(
                    Code.INVALID_ARGUMENT,
                    "enable_exactly_once_delivery is for pull",
                    () -> endpoint.subscribe(pubsub, topic, settings -> settings.setEnableExactlyOnceDelivery(true)));
            String name = pubsub.subscription(topic);
            assertRefused(
                    Code.INVALID_ARGUMENT,
                    "push_endpoint must be given",
                    () -> PushEndpoint.modify(
                            pubsub,
                            name,
                            PushConfig.newBuilder().setNoWrapper(PushConfig.NoWrapper.getDefaultInstance())));
            assertRefused(
                    Code.INVALID_ARGUMENT,
                    "service_account_email",
                    () -> PushEndpoint.modify(
                            pubsub, name, endpoint.config().setOidcToken(PushConfig.OidcToken.getDefaultInstance())));
            assertRefused(
                    Code.INVALID_ARGUMENT,
                    "push_config.attributes",
                    () -> PushEndpoint.modify(
                            pubsub, name, endpoint.config().putAttributes("x-goog-version", "v1beta1")));
        }
    }

    @Test
    void aRestartedServerPushesOnByItselfAndKeepsItsSigningKey() throws Exception {
        AtomicBoolean up = new AtomicBoolean();
        try (var kafka = EmbeddedKafka.start();
                var endpoint =
                        new PushEndpoint(request -> up.get() || request.text().equals("done") ? 204 : 503)) {
            String firstIssuer;
            try (var server = SharedServer.on(kafka).start();
                    var pubsub = new Pubsub(server.endpoint())) {
                firstIssuer = "http://" + server.endpoint();
                String topic = pubsub.topic();
                var config = endpoint.config()
                        .setOidcToken(PushConfig.OidcToken.newBuilder().setServiceAccountEmail("shop@example.com"));
                pubsub.subscription(topic, settings -> settings.setPushConfig(config));
                pubsub.publish(topic, "done", "waiting");
                endpoint.await(2);
            }
            List<Request> before = endpoint.await(2);
            up.set(true);

            try (var server = SharedServer.on(kafka).start()) {
                Request after = Iterables.getLast(endpoint.await(before.size() + 1));
                assertThat(after.text()).isEqualTo("waiting");
                assertThat(verify(after, server).getIssuer()).isEqualTo("http://" + server.endpoint());
                JWTClaimsSet claims = verify(before.get(0), server);
                assertThat(claims.getIssuer()).isEqualTo(firstIssuer);
                assertThat(claims.getAudience()).containsExactly(endpoint.url());
                assertThat(claims.getClaims())
                        .contains(entry("email", "shop@example.com"), entry("email_verified", true));
                assertThat(claims.getExpirationTime())
                        .isEqualTo(claims.getIssueTime().toInstant().plusSeconds(3600));
            }
            assertThat(endpoint.texts()).containsOnlyOnce("done");
        }
    }

    /** As an endpoint would, with a stock library and the keys that the server publishes. */
    private static JWTClaimsSet verify(Request request, SluiceServer server) throws Exception {
        JsonNode discovery;
        try (var in = URI.create("http://" + server.endpoint() + "/.well-known/openid-configuration")
                .toURL()
                .openStream()) {
            discovery = new ObjectMapper().readTree(in);
        }
        var keys = JWKSourceBuilder.create(
                        URI.create(discovery.get("jwks_uri").asText()).toURL())
                .refreshAheadCache(false)
                .build();
        var processor = new DefaultJWTProcessor<SecurityContext>();
        processor.setJWSKeySelector(new JWSVerificationKeySelector<>(JWSAlgorithm.RS256, keys));
        assertThat(request.header("Authorization")).startsWith("Bearer ");
        return processor.process(request.header("Authorization").substring("Bearer ".length()), null);
    }
}
