package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.PubsubMessage;
import com.google.pubsub.v1.ReceivedMessage;
import com.google.pubsub.v1.StreamingPullRequest;
import dev.sluice.Sluice;
import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Runs the scripts of {@code src/test/browser} against two servers, which have a broker to themselves. */
@Execution(ExecutionMode.SAME_THREAD)
class ConsoleTest {
    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    private static EmbeddedKafka kafka;
    private static List<SluiceServer> servers;
    private static Pubsub pubsub;

    @BeforeAll
    static void start() {
        kafka = EmbeddedKafka.start();
        servers = Stream.generate(() -> SharedServer.on(kafka).partitions(1).start())
                .limit(2)
                .toList();
        until(() ->
                servers.stream().allMatch(server -> server.assembly().servers().serverCount() == 2));
        pubsub = new Pubsub(servers.get(0).endpoint());
    }

    @AfterAll
    static void stop() {
        pubsub.close();
        servers.forEach(SluiceServer::close);
        kafka.close();
    }

    @Test
    void aNewcomerGetsFromTheEmptyScreenToAMessageByKeyboard() throws Throwable {
        browser()
                .on("delete the topic", () -> pubsub.deleteTopic("projects/fresh/topics/orders"))
                .on("delete the subscription", () -> pubsub.delete("projects/fresh/subscriptions/billing+eu%41"))
                .run("newcomer.js");
    }

    @Test
    void theFirstScreenShowsTheWorstOfAllProjectsFirst() throws Throwable {
        String quiet = pubsub.topic("projects/east/topics/orders");
        IntStream.range(0, 52)
                .parallel()
                .forEach(i -> pubsub.subscription(quiet, s -> s.setName("projects/east/subscriptions/fleet-" + i)));
        AtomicBoolean up = new AtomicBoolean(true);
        try (PushEndpoint endpoint = new PushEndpoint(request -> up.get() ? 204 : 503)) {
            String topic = pubsub.topic("projects/west/topics/orders");
            String webhook =
                    endpoint.subscribe(pubsub, topic, s -> s.setName("projects/west/subscriptions/fleet-webhook"));
            pubsub.publish(topic, orders(200));
            endpoint.await(200);

            browser()
                    .given("count", 53)
                    .on("take the endpoint down", () -> {
                        up.set(false);
                        pubsub.publish(topic, orders(200));
                    })
                    .run("overview.js");
            pubsub.delete(webhook);
        }
    }

    @Test
    void aPoisonMessageIsPutAsideAndRedrivenWhileAStreamIsOpen() throws Throwable {
        String topic = pubsub.topic("projects/poison/topics/orders");
        DeadLetterPolicy policy = DeadLetterPolicy.newBuilder()
                .setDeadLetterTopic(pubsub.topic("projects/poison/topics/dead"))
                .setMaxDeliveryAttempts(100)
                .build();
        String billing = pubsub.subscription(
                topic,
                s -> s.setName("projects/poison/subscriptions/billing")
                        .setEnableMessageOrdering(true)
                        .setDeadLetterPolicy(policy));
        PubsubMessage.Builder binary =
                PubsubMessage.newBuilder().setOrderingKey(MARKUP).setData(ByteString.fromHex("00ff1080"));
        IntStream.range(0, 40).forEach(i -> binary.putAttributes("name-" + i, "value"));
        pubsub.publishKeyed(topic, MARKUP, MARKUP);
        pubsub.publish(topic, binary);
        pubsub.publishKeyed(topic, MARKUP, orders(23));

        try (TestStream stream = pubsub.stream(billing, first -> first.setMaxOutstandingMessages(1))) {
            for (int attempt = 0; attempt < 4; attempt++) {
                stream.send(StreamingPullRequest.newBuilder()
                        .addModifyDeadlineAckIds(stream.take(1).get(0).getAckId())
                        .addModifyDeadlineSeconds(0));
            }
            List<ReceivedMessage> held = stream.take(1);

            browserBeside(billing)
                    .given("markup", MARKUP)
                    .given("attributes", binary.getAttributesCount())
                    .on("ack the rest of the key", () -> {
                        stream.ack(held);
                        for (int i = 0; i < 24; i++) {
                            stream.ack(stream.take(1));
                        }
                    })
                    .on("ack the letter", () -> {
                        List<ReceivedMessage> letter = stream.take(1);
                        assertThat(Pubsub.texts(letter)).containsExactly(MARKUP);
                        stream.ack(letter);
                    })
                    .on("delete the dead-letter topic", () -> pubsub.deleteTopic(policy.getDeadLetterTopic()))
                    .run("poison.js");
        }
    }

    @Test
    void aSeekSaysWhatItWillDoAndWhatItDidWhileAStreamIsOpen() throws Throwable {
        String topic = pubsub.topic("projects/replay/topics/orders");
        String kept = pubsub.subscription(
                topic, s -> s.setName("projects/replay/subscriptions/kept").setRetainAckedMessages(true));
        String forgetful = pubsub.subscription(topic, s -> s.setName("projects/replay/subscriptions/forgetful"));
        String[] texts = {"first", "second", "third"};
        pubsub.publish(topic, texts);
        pubsub.drain(kept, texts);
        pubsub.drain(forgetful, texts);

        try (TestStream stream = pubsub.stream(kept)) {
            browserBeside(kept)
                    .on(
                            "take the replayed messages",
                            () -> assertThat(Pubsub.texts(stream.take(3))).containsExactlyInAnyOrder(texts))
                    .run("seek.js");

            pubsub.publish(topic, "fourth");
            assertThat(Pubsub.texts(stream.take(1))).containsExactly("fourth");
        }
    }

    @Test
    void aLibrarySubscriptionTakesTheSameActionsRunningOrNot() throws Throwable {
        String topic = pubsub.topic("projects/local/topics/payments");
        List<String> keys = List.of("ann", "bob", "cat");
        keys.forEach(key -> pubsub.publishKeyed(topic, key, key));
        Set<String> failing = ConcurrentHashMap.newKeySet();
        failing.addAll(keys);
        List<String> handled = new CopyOnWriteArrayList<>();
        Supplier<Subscriber> start = () -> Sluice.subscription("eu/pay")
                .kafka(kafka.bootstrapServers())
                .topics("payments")
                .retry(Duration.ofMillis(200), Duration.ofMillis(200))
                .deadLetter("payments.dead", 10_000)
                .start(message -> {
                    String key = new String(message.value(), UTF_8);
                    if (failing.contains(key)) {
                        throw new IllegalStateException("card declined");
                    }
                    handled.add(key);
                });
        AtomicReference<Subscriber> member = new AtomicReference<>(start.get());
        try {
            browser()
                    .on("mend the message of bob", () -> failing.remove("bob"))
                    .on("mend the message of ann", () -> failing.remove("ann"))
                    .on("see the letter handled", () -> until(() -> handled.contains("ann")))
                    .on(
                            "see it paused",
                            () -> assertThat(member.get()
                                            .admin()
                                            .describe("eu/pay")
                                            .paused())
                                    .isTrue())
                    .on("stop the member", () -> member.get().close())
                    .on("start a member", () -> {
                        failing.clear();
                        member.set(start.get());
                    })
                    .run("library.js");

            until(() -> handled.size() >= 5);
            assertThat(handled).containsExactlyInAnyOrder("bob", "ann", "ann", "bob", "cat");
        } finally {
            member.get().close();
        }
    }

    @Test
    void thePageSaysSoWhenAnswersStopOrAnActionFailsLate() throws Throwable {
        String audit = pubsub.subscription(
                pubsub.topic("projects/quiet/topics/orders"), s -> s.setName("projects/quiet/subscriptions/audit"));
        try (TestStream stream = pubsub.stream(audit)) {
            browser().on("delete the subscription", () -> pubsub.delete(audit)).run("unanswered.js");
        }
    }

    private static Browser browser() {
        return new Browser("http://" + servers.get(0).endpoint());
    }

    /** Opens the console of the server that does not run this subscription, so that each call is forwarded. */
    private static Browser browserBeside(String subscription) {
        SluiceServer other = servers.stream()
                .filter(server -> !server.assembly().servers().owns(subscription))
                .findFirst()
                .orElseThrow();
        return new Browser("http://" + other.endpoint());
    }

    private static String[] orders(int count) {
        return IntStream.rangeClosed(1, count).mapToObj(i -> "order-" + i).toArray(String[]::new);
    }
}
