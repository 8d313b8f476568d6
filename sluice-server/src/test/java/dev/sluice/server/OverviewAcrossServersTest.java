package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Subscriber;
import dev.sluice.embedded.EmbeddedKafka;
import dev.sluice.server.proto.Health;
import dev.sluice.server.proto.Overview;
import dev.sluice.server.proto.Summary;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Two servers with tokens, each of which owns some of the subscriptions. */
@ExtendWith(Secured.Shared.class)
class OverviewAcrossServersTest {
    private static final String CONSUME = "pubsub.subscriptions.consume";

    private static Operator operator(Secured secured, SluiceServer server, String user) throws Exception {
        return new Operator(secured.certificate.httpClient(), "https://" + server.endpoint(), Secured.token(user));
    }

    private static String ownedBy(SluiceServer server, String prefix) {
        return Stream.generate(() -> Pubsub.unique(prefix))
                .filter(server.assembly().servers()::owns)
                .findFirst()
                .orElseThrow();
    }

    @Test
    void eachCallerSeesAndDoesWhatTheirRolesAllowThroughEitherServer(Secured secured) throws Exception {
        try (EmbeddedKafka kafka = EmbeddedKafka.start();
                SluiceServer asked = secured.builder(kafka).start();
                SluiceServer other = secured.builder(kafka).start();
                Pubsub root = new Pubsub(asked.endpoint(), secured.certificate, Secured.token("root"));
                PushEndpoint endpoint = new PushEndpoint(request -> 500)) {
            String topic = root.topic();
            String near = root.subscription(
                    root.topic(), settings -> settings.setName(ownedBy(asked, "projects/bobs/subscriptions/near")));
            String far = endpoint.subscribe(
                    root, topic, settings -> settings.setName(ownedBy(other, "projects/local/subscriptions/far")));
            root.publish(topic, "refused");
            String library = ownedBy(other, "projects/local/groups/app");
            String group = Pubsub.idOf(library);
            kafka.createTopic(group, 1);
            StockKafka.produce(kafka, List.of(new ProducerRecord<>(group, new byte[1])));
            try (Subscriber member =
                    Library.subscription(kafka.bootstrapServers(), group).start(message -> {})) {
                Library.drain(member);
            }

            Operator monitor = operator(secured, asked, "monitor");
            monitor.awaitRow(far, Health.NEEDS_ACTION);
            monitor.awaitRow(library, Health.HEALTHY);
            monitor.awaitRow(near, Health.HEALTHY);
            Overview first = monitor.overview("pageSize=2");
            assertThat(first.getCounts().getTotal()).isEqualTo(3);
            assertThat(first.getSubscriptionsList())
                    .extracting(Summary::getName)
                    .containsExactly(far, near);
            assertThat(monitor.overview("pageToken=" + first.getNextPageToken()).getSubscriptionsList())
                    .extracting(Summary::getName)
                    .containsExactly(library);
            assertThat(monitor.status(far).getSummary().getHealth()).isEqualTo(Health.NEEDS_ACTION);
            assertThat(monitor.meter("sluice_healthy", "groups/" + group)).isNaN();
            assertThat(operator(secured, other, "monitor").meter("sluice_healthy", "groups/" + group))
                    .isEqualTo(1);

            Operator viewer = operator(secured, asked, "viewer");
            assertThat(viewer.overview("").getSubscriptionsList())
                    .extracting(Summary::getName)
                    .containsExactly(far, library);
            assertThat(viewer.overview("").getProjectsList()).containsExactly("local");
            assertThat(viewer.caller(library).getPermissionsList())
                    .contains("pubsub.subscriptions.get")
                    .doesNotContain(CONSUME);
            viewer.assertRefused(library + ":pause", "{}", 403, CONSUME);
            viewer.assertRefused(library + ":peek", "", 403, CONSUME);
            operator(secured, asked, "bob").assertRefused(library + ":status", "", 403, "user:bob");
            assertThat(operator(secured, asked, "subscriber")
                            .move(library, "{'edge': 'BEGINNING'}")
                            .getReplayed())
                    .isEqualTo(1);

            Operator ann = operator(secured, asked, "ann");
            assertThat(ann.overview("").getCounts().getTotal()).isZero();
            assertThat(ann.caller("projects/-").getPrincipal()).isEqualTo("user:ann");
            assertThat(ann.caller(far).getPermissionsList()).isEmpty();
            root.bind(far, "editor", "user:ann");
            assertThat(ann.overview("").getSubscriptionsList())
                    .extracting(Summary::getName)
                    .containsExactly(far);
            assertThat(ann.caller(far).getPermissionsList()).contains(CONSUME);
            assertThat(ann.caller("projects/local").getPermissionsList()).isEmpty();
            operator(secured, asked, "mistyped").assertRefused("projects/-:caller", "", 401, "UNAUTHENTICATED");

            assertSilentServersShareIsUnknown(monitor, other, far, near);
        }
    }

    private static void assertSilentServersShareIsUnknown(
            Operator monitor, SluiceServer silent, String far, String near) {
        CompletableFuture<Void> released = new CompletableFuture<>();
        try {
            for (int i = 0; i < ThreadPools.THREADS; i++) {
                silent.assembly().pools().calls().reads().execute(released::join);
            }
            Overview overview = monitor.overview("");
            assertThat(overview.getWarning()).contains("does not answer");
            assertThat(overview.getSubscriptionsList())
                    .extracting(Summary::getName)
                    .containsExactly(far, near);
            assertThat(overview.getSubscriptions(0).getHealth()).isEqualTo(Health.UNKNOWN);
        } finally {
            released.complete(null);
        }
    }
}
