package dev.sluice.server;

import static dev.sluice.server.Awaiting.until;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Struct;
import com.google.pubsub.v1.DeadLetterPolicy;
import com.google.pubsub.v1.RetryPolicy;
import com.google.pubsub.v1.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SubscriptionEntry;
import dev.sluice.server.proto.DiagnoseResponse;
import dev.sluice.server.proto.DiagnoseResponse.Finding;
import dev.sluice.server.proto.Health;
import dev.sluice.server.proto.Overview;
import dev.sluice.server.proto.SubscriptionKind;
import dev.sluice.server.proto.SubscriptionStatus;
import dev.sluice.server.proto.Summary;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The overview, the status, the doctor and the meter, on the server's own subscriptions. */
@Execution(ExecutionMode.SAME_THREAD)
class HealthTest {
    private static EmbeddedKafka kafka;
    private static SluiceServer server;
    private static Pubsub pubsub;
    private static Operator operator;

    @BeforeAll
    static void start() {
        kafka = EmbeddedKafka.start();
        server = SharedServer.on(kafka).start();
        pubsub = new Pubsub(server.endpoint());
        operator = new Operator(server.endpoint());
    }

    @AfterAll
    static void stop() {
        pubsub.close();
        server.close();
        kafka.close();
    }

    private static Subscription.Builder withLongBackoff(Subscription.Builder settings) {
        return settings.setEnableMessageOrdering(true)
                .setRetryPolicy(RetryPolicy.newBuilder()
                        .setMinimumBackoff(Pubsub.duration(Duration.ofMinutes(10)))
                        .setMaximumBackoff(Pubsub.duration(Duration.ofMinutes(10))));
    }

    private static String[] numbers(int count) {
        return IntStream.range(0, count).mapToObj(String::valueOf).toArray(String[]::new);
    }

    private static void stopSubscriber(String name) {
        server.assembly().registry().whileStopped(ResourceName.subscription("name", name), () -> true);
    }

    /** Returns the doctor's findings. */
    private static List<Finding> assertAllSay(Health health, String name) {
        Summary row = operator.awaitRow(name, health);
        assertThat(row.getReason().isEmpty()).isEqualTo(health == Health.HEALTHY);
        SubscriptionStatus status = operator.status(name);
        assertThat(status.getSummary().getHealth()).isEqualTo(health);
        assertThat(status.getProblem().isEmpty()).isEqualTo(health != Health.NEEDS_ACTION);
        DiagnoseResponse diagnosis = operator.diagnose(name);
        assertThat(diagnosis.getSummary().getHealth()).isEqualTo(health);
        assertThat(diagnosis.getNeedsAction()).isEqualTo(health == Health.NEEDS_ACTION);
        assertThat(operator.meter("sluice_healthy", Pubsub.idOf(name)))
                .isEqualTo(health == Health.NEEDS_ACTION ? 0 : 1);
        return diagnosis.getFindingsList();
    }

    @Test
    void manyMessagesBehindAKeyInBackoffNeedActionWithOrWithoutASubscriber() {
        String topic = pubsub.topic();
        String dead = pubsub.topic();
        String name = pubsub.subscription(
                topic,
                settings -> withLongBackoff(settings)
                        .setDeadLetterPolicy(DeadLetterPolicy.newBuilder().setDeadLetterTopic(dead)));
        assertAllSay(Health.HEALTHY, name);
        pubsub.publishKeyed(topic, "k", "bad", "next");
        pubsub.nack(name, pubsub.pullOne(name));
        assertThat(assertAllSay(Health.NOTICE, name).get(0).getKind()).isEqualTo("RETRYING");

        pubsub.publishKeyed(topic, "k", numbers(299));
        // Messages are sorted by key only while a client asks for some.
        until(() -> pubsub.pullNow(name).isEmpty()
                && operator.status(name).getStuckKeys(0).getBacklog() == 301);
        Finding finding = assertAllSay(Health.NEEDS_ACTION, name).get(0);
        assertThat(finding.getKind()).isEqualTo("STUCK_KEY");
        Struct facts = finding.getFacts()
                .getFieldsOrThrow("messages")
                .getListValue()
                .getValues(0)
                .getStructValue();
        assertThat(facts.getFieldsOrThrow("key").getStringValue()).isEqualTo("k");
        assertThat(facts.getFieldsOrThrow("attempts").getNumberValue()).isEqualTo(1);
        assertThat(operator.status(name).hasCountersSince()).isTrue();

        stopSubscriber(name);
        assertAllSay(Health.NEEDS_ACTION, name);
        SubscriptionStatus idle = operator.status(name);
        assertThat(idle.getActive()).isFalse();
        assertThat(idle.hasCountersSince()).isFalse();
        assertThat(idle.getBacklog()).isEqualTo(301);
        assertThat(idle.hasWaitingDeadLetters()).isTrue();
        assertThat(idle.getWaitingDeadLetters()).isZero();
        SubscriptionStatus.StuckKey key = idle.getStuckKeys(0);
        assertThat(key.getKey()).isEqualTo("k");
        assertThat(key.getNeedsAction()).isTrue();

        operator.deadLetter(name, key.getPartition(), key.getOffset());
        assertAllSay(Health.HEALTHY, name);
        assertThat(operator.peekAll(name, 500)).hasSize(300).startsWith("next");
        stopSubscriber(name);
        until(() -> operator.status(name).getWaitingDeadLetters() == 1);
        assertThat(assertAllSay(Health.NOTICE, name).get(0).getKind()).isEqualTo("NOT_PULLED");

        assertThat(operator.redriveAll(name).getSent()).isEqualTo(1);
        assertThat(operator.peekAll(name, 500)).hasSize(301).startsWith("bad");
        until(() -> operator.status(name).hasWaitingDeadLetters());
        assertThat(operator.status(name).getWaitingDeadLetters()).isZero();
    }

    @Test
    void aPushSubscriptionIsToldAboutItsEndpoint() throws Exception {
        try (PushEndpoint endpoint = new PushEndpoint(request -> 500)) {
            String topic = pubsub.topic();
            String name = endpoint.subscribe(pubsub, topic);
            pubsub.publish(topic, "refused");

            assertThat(assertAllSay(Health.NEEDS_ACTION, name))
                    .filteredOn(Finding::getNeedsAction)
                    .isNotEmpty()
                    .allSatisfy(finding -> assertThat(finding.getAdvice())
                            .contains("endpoint")
                            .doesNotContain("subscriber", "handler", "()"));
            assertThat(operator.status(name).getSummary().getKind()).isEqualTo(SubscriptionKind.PUSH);
            pubsub.delete(name);
        }
    }

    @Test
    void aMissingSubscriptionADeletedTopicAndADetachedSubscriptionAreToldApart() {
        operator.assertRefused("projects/local/subscriptions/none:status", "", 404, "NOT_FOUND");

        String topic = pubsub.topic();
        String left = pubsub.subscription(topic);
        String detached = pubsub.subscription(topic);
        pubsub.detach(detached);
        pubsub.deleteTopic(topic);
        assertThat(assertAllSay(Health.NOTICE, left).get(0).getKind()).isEqualTo("TOPIC_DELETED");
        assertThat(operator.status(left).getTopicDeleted()).isTrue();
        assertThat(assertAllSay(Health.NOTICE, detached).get(0).getKind()).isEqualTo("DETACHED");

        kafka.createTopic("foreign", 1);
        String orphan = pubsub.subscription("projects/local/topics/foreign");
        StockKafka.admin(kafka, admin -> admin.deleteTopics(List.of("foreign")).all());
        assertThat(assertAllSay(Health.NEEDS_ACTION, orphan).get(0).getKind()).isEqualTo("TOPIC_DELETED");
        assertThat(operator.status(orphan).getTopicDeleted()).isTrue();
    }

    @Test
    void theOverviewPagesThroughAllProjectsWorstFirst() {
        String topic = pubsub.topic("projects/z/topics/orders");
        String quiet = pubsub.topic();
        List<String> healthy = Stream.of(
                        "a/subscriptions/paged-1", "b/subscriptions/paged-2", "b/subscriptions/paged-3")
                .map(name -> pubsub.subscription(quiet, settings -> settings.setName("projects/" + name)))
                .toList();
        String waiting = pubsub.subscription(topic, settings -> settings.setName("projects/y/subscriptions/paged-4"));
        String stuck = pubsub.subscription(
                topic, settings -> withLongBackoff(settings).setName("projects/z/subscriptions/paged-5"));
        pubsub.publishKeyed(topic, "k", numbers(200));
        pubsub.nack(stuck, pubsub.pullOne(stuck));
        assertThat(operator.awaitRow(stuck, Health.NEEDS_ACTION).getReason()).contains("offset 0 of partition ");
        operator.awaitRow(waiting, Health.NOTICE);

        List<String> names = new ArrayList<>();
        String token = "";
        do {
            Overview page = operator.overview("filter=PAGED&pageSize=2&pageToken=" + token);
            assertThat(page.getCounts())
                    .isEqualTo(Overview.Counts.newBuilder()
                            .setTotal(5)
                            .setNeedsAction(1)
                            .setNotice(1)
                            .setHealthy(3)
                            .build());
            assertThat(page.getProjectsList()).contains("a", "b", "y", "z");
            page.getSubscriptionsList().forEach(row -> names.add(row.getName()));
            token = page.getNextPageToken();
        } while (!token.isEmpty());
        assertThat(names).containsExactly(stuck, waiting, healthy.get(0), healthy.get(1), healthy.get(2));
        assertThat(operator.call("projects/b:overview", "", Overview.newBuilder())
                        .getCounts()
                        .getTotal())
                .isEqualTo(2);

        pubsub.delete(stuck);
        assertThat(operator.row(stuck)).isEmpty();
        operator.assertRefused("projects/-:overview?pageToken=x", "", 400, "page_token");
        operator.assertRefused("projects/-:overview?pageSize=1001", "", 400, "page_size");
    }

    @Test
    void theCountersSayWhenTheyStartAgain() {
        String topic = pubsub.topic();
        String name = pubsub.subscription(topic);
        pubsub.publish(topic, "a");
        pubsub.drain(name, "a");
        SubscriptionStatus before = operator.status(name);
        assertThat(before.getAcked()).isEqualTo(1);
        assertThat(operator.status(name).getCountersSince()).isEqualTo(before.getCountersSince());

        operator.move(name, "{'edge': 'END'}");
        pubsub.drain(name);
        SubscriptionStatus after = operator.status(name);
        assertThat(after.getAcked()).isZero();
        assertThat(Fields.toJava(after.getCountersSince()))
                .isBetween(Fields.toJava(before.getServerTime()), Fields.toJava(after.getServerTime()));
    }

    @Test
    void amongVeryManySubscriptionsAnIdleOneGetsItsCountersWhenItRuns() {
        try (EmbeddedKafka broker = EmbeddedKafka.start();
                SluiceServer own = SharedServer.on(broker).start();
                Pubsub client = new Pubsub(own.endpoint())) {
            Operator scraper = new Operator(own.endpoint());
            String topic = client.topic();
            Catalog catalog = own.assembly().catalog();
            SubscriptionEntry first =
                    catalog.find(Kind.SUBSCRIPTION, client.subscription(topic)).orElseThrow();
            catalog.change(change -> IntStream.range(0, 1_000)
                    .forEach(i -> change.put(first.withSettings(first.settings().toBuilder()
                            .setName(first.name() + "-" + i)
                            .build()))));
            until(() -> scraper.overview("").getCounts().getHealthy() == 1_001);
            assertThat(scraper.meter("sluice_acks_total", first.resource().id()))
                    .isZero();

            String late = client.subscription(topic);
            client.publish(topic, "a");
            until(() -> scraper.meter("sluice_backlog_messages", Pubsub.idOf(late)) == 1);
            assertThat(scraper.meter("sluice_acks_total", Pubsub.idOf(late))).isNaN();
            client.drain(late, "a");
            assertThat(scraper.meter("sluice_acks_total", Pubsub.idOf(late))).isEqualTo(1);
        }
    }

    @Test
    void whatHasNotBeenLookedAtLatelyIsUnknown() throws Exception {
        AtomicReference<Instant> now = new AtomicReference<>(Instant.now());
        InstantSource clock = now::get;
        EmbeddedKafka broker = EmbeddedKafka.start();
        try (broker;
                SluiceServer own = SharedServer.on(broker)
                        .clock(clock.withZone(ZoneOffset.UTC))
                        .start();
                Pubsub client = new Pubsub(own.endpoint())) {
            Operator watcher = new Operator(own.endpoint());
            String topic = client.topic();
            String old = client.subscription(topic);
            watcher.awaitRow(old, Health.HEALTHY);

            CompletableFuture<Void> released = holdScans(own);
            String unseen = client.subscription(topic);
            now.updateAndGet(time -> time.plusSeconds(61));
            assertThat(watcher.overview("").getSubscriptionsList())
                    .hasSize(2)
                    .allMatch(row -> row.getHealth() == Health.UNKNOWN && !row.hasBacklog());
            String meters = watcher.send("/metrics", "").body();
            released.complete(null);
            assertThat(meters.lines().filter(line -> line.contains(Pubsub.idOf(unseen))))
                    .singleElement()
                    .asString()
                    .startsWith("sluice_healthy{")
                    .endsWith(" 0.0");
            watcher.awaitRow(old, Health.HEALTHY);
            watcher.awaitRow(unseen, Health.HEALTHY);
            assertThat(watcher.meter("sluice_healthy", Pubsub.idOf(old))).isEqualTo(1);
            assertThat(watcher.meter("sluice_acks_total", Pubsub.idOf(unseen))).isZero();

            broker.close();
            until(() -> watcher.meter("sluice_healthy", Pubsub.idOf(old)) == 0);
            assertThat(watcher.caller("projects/-").getHomeProject()).isEqualTo("local");
        }
    }

    @Test
    void aServerThatNobodyWatchesForgetsWhatStatusCallsFound() {
        AtomicReference<Instant> now = new AtomicReference<>(Instant.now());
        InstantSource clock = now::get;
        try (EmbeddedKafka broker = EmbeddedKafka.start();
                SluiceServer own = SharedServer.on(broker)
                        .clock(clock.withZone(ZoneOffset.UTC))
                        .start();
                Pubsub client = new Pubsub(own.endpoint())) {
            Operator caller = new Operator(own.endpoint());
            String name = client.subscription(client.topic());
            caller.status(name);
            now.updateAndGet(time -> time.plusSeconds(61));
            own.assembly().healthCache().keepFresh();

            CompletableFuture<Void> released = holdScans(own);
            Optional<Summary> row = caller.row(name);
            released.complete(null);
            assertThat(row.orElseThrow().getReason()).isEqualTo("It has not been looked at yet.");
        }
    }

    /** No scan runs until the result is completed. */
    private static CompletableFuture<Void> holdScans(SluiceServer own) {
        CompletableFuture<Void> held = new CompletableFuture<>();
        CompletableFuture<Void> released = new CompletableFuture<>();
        own.assembly().pools().healthScans().execute(() -> {
            held.complete(null);
            released.join();
        });
        held.join();
        return released;
    }
}
