package dev.sluice.server;

import static dev.sluice.server.Refusals.assertRefused;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.net.HostAndPort;
import com.google.protobuf.util.Durations;
import com.google.protobuf.util.Timestamps;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.ReceivedMessage;
import com.linecorp.armeria.common.HttpResponse;
import com.linecorp.armeria.common.ResponseHeaders;
import com.linecorp.armeria.server.Server;
import dev.sluice.SluiceException;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.cluster.OneNamePerShard;
import io.grpc.Status.Code;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

/** A server that loses Kafka, and one of release 0.1.0 that is in the way. Each test has a broker of its own. */
class FailoverTest {
    @Test
    void aServerThatIsCutOffFromKafkaIsLeftOutTrustsNoPolicyAndJoinsAgain() throws Exception {
        try (FaultyKafka broker = new FaultyKafka();
                SluiceServer writer = SharedServer.on(broker.kafka)
                        .kafka(Map.of("client.id", "cut-off"))
                        .start();
                SluiceServer other = SharedServer.on(broker.kafka).start();
                Pubsub cutOff = new Pubsub(writer.endpoint());
                Pubsub pubsub = new Pubsub(other.endpoint())) {
            String topic = pubsub.topic();
            String subscription = pubsub.subscription(
                    topic, s -> s.setName(OneNamePerShard.names().get(0)).setEnableExactlyOnceDelivery(true));
            pubsub.publish(topic, "acked");
            pubsub.ack(subscription, pubsub.pull(subscription, 1));
            Catalog catalog = writer.assembly().catalog();
            assertThat(catalog.isWriter()).isTrue();

            broker.drop("cut-off");
            Awaiting.until(other.assembly().catalog()::isWriter);
            assertThat(catalog.isFresh()).as("it may answer from its policies").isFalse();
            String madeMeanwhile = pubsub.topic();
            assertRefused(Code.UNAVAILABLE, "Kafka", () -> cutOff.publish(topic, "refused"));
            Awaiting.until(() -> other.assembly().servers().owns(subscription));
            pubsub.publish(topic, "after");
            List<ReceivedMessage> after = pubsub.pull(subscription, 1);
            assertThat(Pubsub.texts(after)).containsExactly("after");
            pubsub.ack(subscription, after);

            broker.pass("cut-off");
            Awaiting.until(() -> Stream.of(writer, other)
                    .map(server -> server.assembly().servers())
                    .allMatch(servers -> servers.serverCount() == 2 && servers.hasItsShards()));
            Awaiting.patiently()
                    .ignoreExceptions()
                    .until(() -> !cutOff.publish(madeMeanwhile, "back").isEmpty());
            cutOff.drain(subscription);
        }
    }

    @Test
    void aServerThatDoesNotKnowThatItLostASubscriptionConfirmsNothingAboutIt() throws Exception {
        try (FaultyKafka broker = new FaultyKafka();
                SluiceServer successor = SharedServer.on(broker.kafka).start();
                SluiceServer stale = SharedServer.on(broker.kafka)
                        .kafka(Map.of("client.id", "stale"))
                        .start();
                Pubsub pubsub = new Pubsub(successor.endpoint());
                Pubsub late = new Pubsub(stale.endpoint())) {
            String topic = pubsub.topic();
            String dead = pubsub.topic();
            String name = OneNamePerShard.names().get(11);
            pubsub.subscription(
                    topic,
                    s -> s.setName(name)
                            .setEnableExactlyOnceDelivery(true)
                            .setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead)));
            pubsub.publish(topic, "letter", "held");
            List<ReceivedMessage> pulled = late.pull(name, 2);
            Operator operator = new Operator(stale.endpoint());
            operator.deadLetter(name, 0, 0);
            ReceivedMessage held = pulled.get(1);

            // It still reaches the catalogue and its shards, as one that has just woken from a freeze does.
            String member = StockKafka.instanceIdOfServer(broker.kafka, "stale");
            broker.drop(member);
            Awaiting.until(() -> successor.assembly().servers().owns(name));
            // The successor has fenced the shard once it has answered for it.
            Awaiting.patiently()
                    .ignoreExceptions()
                    .until(() -> pubsub.pullNow(name).isEmpty());
            assertThat(stale.assembly().servers().owns(name)).isTrue();

            assertRefused(Code.UNAVAILABLE, "", () -> late.modifyDeadline(name, 600, held));
            assertRefused(Code.UNAVAILABLE, "", () -> late.ack(name, held));
            assertRefused(Code.UNAVAILABLE, "", () -> late.snapshot(name));
            assertRefused(Code.UNAVAILABLE, "", () -> late.seek(name, Timestamps.EPOCH));
            assertThat(operator.send("/v1/" + name + ":redrive", "{'all': true}")
                            .statusCode())
                    .isEqualTo(503);
            assertThat(new Operator(successor.endpoint()).redriveAll(name).getSent())
                    .isOne();
            broker.pass(member);
        }
    }

    @Test
    void aChangeIsConfirmedOnlyOnceAServerThatCannotReadItHasStoppedTrustingItsCopy() throws Exception {
        try (FaultyKafka broker = new FaultyKafka();
                SluiceServer writer = SharedServer.on(broker.kafka).start();
                SluiceServer behind = SharedServer.on(broker.kafka)
                        .kafka(Map.of("client.id", "cut-off"))
                        .start();
                Pubsub pubsub = new Pubsub(writer.endpoint())) {
            pubsub.topic();
            Catalog catalog = behind.assembly().catalog();
            broker.drop("cut-off");
            String topic = pubsub.topic();
            assertThat(catalog.find(Kind.TOPIC, topic)).isEmpty();
            assertThatThrownBy(catalog::requireFresh).hasMessageContaining("behind with the catalogue");
            broker.pass("cut-off");
        }
    }

    @Test
    void aServerThatTakesNoConnectionFromTheOthersNeverAnswersFromAnOlderCatalogue() throws Exception {
        // A socket that is bound and does not listen refuses every connection.
        try (Socket refusing = new Socket();
                EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer writer = SharedServer.on(kafka).start();
                Pubsub pubsub = new Pubsub(writer.endpoint())) {
            refusing.bind(new InetSocketAddress(InetAddress.getAllByName("127.0.0.1")[0], 0));
            try (SluiceServer hidden = SharedServer.on(kafka)
                    .advertise("127.0.0.1:" + refusing.getLocalPort())
                    .start()) {
                Catalog catalog = hidden.assembly().catalog();
                for (int round = 0; round < 3; round++) {
                    String topic = pubsub.topic();
                    assertThat(!catalog.isFresh()
                                    || catalog.find(Kind.TOPIC, topic).isPresent())
                            .isTrue();
                }
            }
        }
    }

    @Test
    void aCreateThatLengthensRetentionGoesThroughAfterTheWriterWasFencedByMistake() {
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer server = SharedServer.on(kafka).start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            String topic = pubsub.topic();
            StockKafka.admin(
                    kafka,
                    admin -> admin.fenceProducers(List.of("_sluice-catalog")).all());

            pubsub.subscription(topic, s -> s.setMessageRetentionDuration(Durations.fromDays(20)));

            Awaiting.until(() -> StockKafka.retention(kafka, Pubsub.idOf(topic)).equals(Duration.ofDays(20)));
        }
    }

    @Test
    void aRetentionThatAFormerWriterCutTooLateIsRaisedAgain() {
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer server = SharedServer.on(kafka).start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            String topic = pubsub.topic();
            String unlimited = Pubsub.idOf(pubsub.topic());
            pubsub.subscription(topic, s -> s.setMessageRetentionDuration(Durations.fromDays(20)));
            StockKafka.configure(kafka, unlimited, "retention.ms", "-1");
            StockKafka.configure(kafka, Pubsub.idOf(topic), "retention.ms", "604800000");

            server.assembly().upkeep().seldom();

            Awaiting.until(() -> StockKafka.retention(kafka, Pubsub.idOf(topic)).equals(Duration.ofDays(20)));
            assertThat(StockKafka.setting(kafka, unlimited, "retention.ms")).isEqualTo("-1");
        }
    }

    @Test
    void aSeekThatIsStoredAfterItFailedUndoesNoLaterAck() throws Exception {
        Executor newThread = task -> new Thread(task).start();
        try (BreakableLink link = new BreakableLink();
                EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer writer =
                        SharedServer.on(kafka).advertise(link.address()).start()) {
            link.passTo(HostAndPort.fromString(writer.endpoint()).getPort());
            try (SluiceServer owner = SharedServer.on(kafka).start();
                    Pubsub pubsub = new Pubsub(owner.endpoint())) {
                String topic = pubsub.topic();
                String name = pubsub.subscription(
                        topic, s -> s.setName(OneNamePerShard.names().get(11)).setEnableExactlyOnceDelivery(true));
                pubsub.publish(topic, "payment");

                // The seek waits for the writer's lock, and its link breaks meanwhile.
                CompletableFuture<Void> locked = new CompletableFuture<>();
                CompletableFuture<Void> unlock = new CompletableFuture<>();
                newThread.execute(() -> writer.assembly().catalog().change(nothing -> {
                    locked.complete(null);
                    unlock.completeOnTimeout(null, 30, TimeUnit.SECONDS).join();
                }));
                locked.join();
                var seek = CompletableFuture.runAsync(() -> pubsub.seek(name, Timestamps.EPOCH), newThread);
                Awaiting.until(() -> SlowCallsTest.threadsIn("Changes", "serve") > 0);
                link.breakConnections();
                assertRefused(Code.UNAVAILABLE, "does not answer", seek::join);

                var acked = CompletableFuture.runAsync(() -> pubsub.ack(name, pubsub.pull(name, 1)), newThread);
                acked.copy().completeOnTimeout(null, 3, TimeUnit.SECONDS).join();
                unlock.complete(null);
                acked.join();

                Catalog catalog = owner.assembly().catalog();
                Awaiting.until(() -> catalog.find(Kind.SUBSCRIPTION, name)
                                .orElseThrow()
                                .position()
                                .epoch()
                        == 2);
                owner.assembly().registry().follow(ResourceName.subscription("name", name));
                pubsub.publish(topic, "next");
                pubsub.drain(name, "next");
            }
        }
    }

    @Test
    void aNewServerStartsOnlyOnceThoseOfTheFirstReleaseHaveStopped() throws Exception {
        try (EmbeddedKafka kafka = EmbeddedKafka.start()) {
            // Release 0.1.0 refuses a server's call that lacks its secret.
            try (Server old = Server.builder()
                    .http(new InetSocketAddress(InetAddress.getAllByName("127.0.0.1")[0], 0))
                    .serviceUnder(
                            "/sluice.v1.Peers",
                            (context, request) -> HttpResponse.of(ResponseHeaders.builder(200)
                                    .add("content-type", "application/grpc")
                                    .addInt("grpc-status", Code.UNAUTHENTICATED.value())
                                    .endOfStream(true)
                                    .build()))
                    .build()) {
                old.start().join();
                String address = "127.0.0.1:" + old.activeLocalPort();
                kafka.createTopic("_sluice-catalog", 1, Map.of("cleanup.policy", "compact"));
                listAsOldServer(kafka, address);
                assertThatThrownBy(() -> SharedServer.on(kafka).start().close())
                        .isInstanceOf(SluiceException.class)
                        .hasMessageContainingAll("0.1.0", address, "Stop all");
            }
            try (SluiceServer server = SharedServer.on(kafka).start()) {
                assertThat(server.assembly().catalog().all(Kind.SERVER)).isEmpty();
            }
        }
    }

    @Test
    void aServerOfTheFirstReleaseThatCannotBeReachedIsKnownByItsConsumers() throws Exception {
        try (Socket refusing = new Socket();
                EmbeddedKafka kafka = EmbeddedKafka.start()) {
            refusing.bind(new InetSocketAddress(InetAddress.getAllByName("127.0.0.1")[0], 0));
            kafka.createTopic("orders", 1);
            String subscription;
            try (SluiceServer server = SharedServer.on(kafka).start();
                    Pubsub pubsub = new Pubsub(server.endpoint())) {
                subscription = pubsub.subscription("projects/local/topics/orders");
            }
            String address = "127.0.0.1:" + refusing.getLocalPort();
            listAsOldServer(kafka, address);
            String group = StockKafka.group(kafka, subscription);
            SluiceServer.Builder server = SharedServer.on(kafka).kafka(Map.of("session.timeout.ms", "2000"));

            try (var unused = StockKafka.staticMember(kafka, group, "sluice-server", "orders", RangeAssignor.class)) {
                assertThatThrownBy(() -> server.start().close())
                        .isInstanceOf(SluiceException.class)
                        .hasMessageContainingAll("0.1.0", address, group, "Stop all");
            }
            server.start().close();
        }
    }

    /** Lets a stock consumer into the servers' group. */
    public static final class NamedAsTheServers extends RangeAssignor {
        @Override
        public String name() {
            return "sluice-shards";
        }
    }

    @Test
    void aServerWhosePlaceIsTakenStaysOutWhileThatMemberLivesAndThenJoinsAgain() {
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer server = SharedServer.on(kafka)
                        .kafka(Map.of("client.id", "fenced"))
                        .start();
                Pubsub pubsub = new Pubsub(server.endpoint())) {
            String topic = pubsub.topic();
            String subscription = pubsub.subscription(topic);
            pubsub.publish(topic, "waiting");
            String place = StockKafka.instanceIdOfServer(kafka, "fenced");

            // Once it is closed, it is what a late copy of the server's own request to join leaves in the group.
            try (var unused = StockKafka.staticMember(
                    kafka, "sluice.servers", place, "_sluice-shards", NamedAsTheServers.class)) {
                Awaiting.patiently()
                        .during(Duration.ofSeconds(3))
                        .until(() -> !server.assembly().servers().hasItsShards());
                assertRefused(Code.UNAVAILABLE, "joining or leaving", pubsub::topic);
            }

            Awaiting.until(server.assembly().servers()::hasItsShards);
            pubsub.drain(subscription, "waiting");
        }
    }

    private static void listAsOldServer(EmbeddedKafka kafka, String address) {
        byte[] name = address.getBytes(UTF_8);
        byte[] entry = ByteBuffer.allocate(13 + name.length)
                .put((byte) 1)
                .putInt(name.length)
                .put(name)
                .array();
        StockKafka.produce(
                kafka, List.of(new ProducerRecord<>("_sluice-catalog", ("server:" + address).getBytes(UTF_8), entry)));
    }
}
