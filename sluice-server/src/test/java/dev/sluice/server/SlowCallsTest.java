package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.ListenableFuture;
import com.google.pubsub.v1.DeleteTopicRequest;
import com.google.pubsub.v1.PublishRequest;
import com.google.pubsub.v1.PublisherGrpc;
import com.google.pubsub.v1.PullRequest;
import com.google.pubsub.v1.SubscriberGrpc;
import dev.sluice.server.api.ResourceName;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A call that waits holds up nothing that does not depend on it. */
@Execution(ExecutionMode.SAME_THREAD)
class SlowCallsTest {
    private static FaultyKafka broker;
    private static SluiceServer server;
    private static Pubsub pubsub;

    @BeforeAll
    static void start() throws IOException {
        broker = new FaultyKafka();
        server = SharedServer.on(broker.kafka)
                .kafka(Map.of("delivery.timeout.ms", 120_000))
                .start();
        pubsub = new Pubsub(server.endpoint());
    }

    @AfterAll
    static void stop() throws IOException {
        pubsub.close();
        server.close();
        broker.close();
    }

    @Test
    void otherTopicsGoOnWhileADeletionWaitsForAStuckPublish() throws Exception {
        String stuck = pubsub.topic();
        String doomed = pubsub.topic();
        Stream.of(stuck, doomed).forEach(topic -> pubsub.publish(topic, "first"));
        PublisherGrpc.PublisherFutureStub calls = PublisherGrpc.newFutureStub(pubsub.channel);
        broker.drop("held back");
        Future<?> publish = calls.publish(PublishRequest.newBuilder()
                .setTopic(stuck)
                .addMessages(Pubsub.message("held back"))
                .build());
        broker.awaitDrop("held back");
        Future<?> deletion = calls.deleteTopic(
                DeleteTopicRequest.newBuilder().setTopic(doomed).build());
        Awaiting.until(() -> threadsIn("KafkaTopicWriter", "forget") > 0);

        String other = pubsub.topic();
        String subscription = pubsub.subscription(other);
        pubsub.publish(other, "goes on");
        pubsub.drain(subscription, "goes on");
        assertThat(deletion).isNotDone();

        broker.pass("held back");
        publish.get();
        deletion.get();
    }

    @Test
    void publishesPullsReadsAndMetersDoNotWaitBehindChanges() throws Exception {
        String foreign = Pubsub.unique("foreign");
        broker.kafka.createTopic(foreign, 1);
        String topic = pubsub.topic();
        String idle = pubsub.subscription(topic);
        pubsub.publish(topic, "waiting");
        String quiet = pubsub.topic();
        List<String> sought = Stream.generate(() -> pubsub.subscription(quiet))
                .limit(ThreadPools.THREADS)
                .toList();
        SubscriberGrpc.SubscriberFutureStub calls = SubscriberGrpc.newFutureStub(pubsub.channel);
        List<ListenableFuture<?>> slow = new ArrayList<>();

        // Like slow seeks, these fill the pool for changes, and each holds its subscription's lock.
        Object gate = new Object();
        synchronized (gate) {
            for (String name : sought) {
                server.assembly().pools().calls().changes().execute(() -> seekBehind(gate, name));
            }
            Awaiting.until(() -> threadsIn("SlowCallsTest", "pass") == ThreadPools.THREADS);
            sought.forEach(name -> slow.add(calls.pull(PullRequest.newBuilder()
                    .setSubscription(name)
                    .setMaxMessages(1)
                    .build())));

            assertThat(pubsub.publisher
                            .withDeadlineAfter(Pubsub.PATIENCE)
                            .publish(PublishRequest.newBuilder()
                                    .setTopic("projects/local/topics/" + foreign)
                                    .addMessages(Pubsub.message("one"))
                                    .build())
                            .getMessageIdsList())
                    .hasSize(1);
            pubsub.drain(idle, "waiting");
            assertThat(pubsub.get(idle).getTopic()).isEqualTo(topic);
            assertThat(get("/metrics")).contains("sluice_");
            assertThat(get("/v1/" + idle + ":status")).contains("active");
            slow.forEach(pull -> pull.cancel(true));
        }
    }

    private static void seekBehind(Object gate, String name) {
        server.assembly().registry().whileStopped(ResourceName.subscription("name", name), () -> pass(gate));
    }

    private static boolean pass(Object gate) {
        synchronized (gate) {
            return true;
        }
    }

    private static String get(String path) throws IOException, InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://" + server.endpoint() + path))
                .timeout(Pubsub.PATIENCE)
                .build();
        return HttpClient.newHttpClient()
                .send(request, HttpResponse.BodyHandlers.ofString())
                .body();
    }

    static long threadsIn(String type, String method) {
        return Thread.getAllStackTraces().values().stream()
                .filter(stack -> Stream.of(stack)
                        .anyMatch(frame -> frame.getClassName().endsWith("." + type)
                                && frame.getMethodName().equals(method)))
                .count();
    }
}
