package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import java.nio.file.Path;
import java.security.KeyPairGenerator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Choices that are refused before anything is started. */
@ExtendWith(Secured.Shared.class)
class BuilderTest {
    private static final String SECRET = "0123456789abcdef";

    @Test
    void aHostBeyondLoopbackNeedsTlsAndTokensOrToBeInsecure(Secured secured) {
        Consumer<SluiceServer.Builder> tls = b -> b.tls(secured.certificate.chain(), secured.certificate.key());
        Consumer<SluiceServer.Builder> token = b -> b.token("ann", SECRET);
        Consumer<SluiceServer.Builder> exposed = b -> b.host("0.0.0.0").check();
        for (Consumer<SluiceServer.Builder> lacking : List.of(exposed, tls.andThen(exposed), token.andThen(exposed))) {
            assertRefused("host must be a loopback address", lacking);
        }
        assertRefused(
                "host must be a loopback address",
                b -> b.kafka("unused").host("::").start());
        assertThatCode(() -> tls.andThen(token).andThen(exposed).accept(SluiceServer.builder()))
                .doesNotThrowAnyException();
        assertThatCode(() -> exposed.accept(SluiceServer.builder().insecure(true)))
                .doesNotThrowAnyException();
    }

    @Test
    void filesThatCannotServeTls(Secured secured, @TempDir Path temp) throws Exception {
        Path chain = secured.certificate.chain();
        assertRefused("cannot read", b -> b.tls(chain, temp.resolve("missing")));
        assertRefused("as PEM", b -> b.tls(secured.certificate.key(), chain));
        KeyPairGenerator keys = KeyPairGenerator.getInstance("EC");
        Path other = TestCertificate.pem(
                temp.resolve("other"),
                "PRIVATE KEY",
                keys.generateKeyPair().getPrivate().getEncoded());
        assertRefused("is not that of the first certificate", b -> b.tls(chain, other));
    }

    @Test
    void tokensAndGrantsThatWouldNotDoWhatWasMeant() {
        assertRefused("at least 16", b -> b.token("ann", "short"));
        assertRefused("no spaces", b -> b.token("ann", SECRET + "\n"));
        assertRefused("two principals", b -> b.token("ann", SECRET).token("bob", SECRET));
        String digest = "9F9F5111F7B27A781F1F1DDDE5EBC2DD2B796BFC7365C9C28B548E564176929F";
        assertRefused("two principals", b -> b.token("ann", SECRET).tokenSha256("bob", digest));
        assertRefused("64 hexadecimal", b -> b.tokenSha256("ann", SECRET));
        assertRefused("principal must be", b -> b.token("robot:" + SECRET, SECRET));
        assertRefused("without a token", b -> b.grant("ann", "admin", "*").check());
        assertRefused("role must be", b -> b.grant("ann", "boss", "*"));
        assertRefused("resource must be", b -> b.grant("ann", "admin", "projects/local/topics/*"));
        assertRefused("would allow nothing", b -> b.grant("ann", "user", "projects/local"));
        assertRefused("would allow nothing", b -> b.grant("ann", "editor", "buckets/archive"));
    }

    @Test
    void aPasswordThatPostgresWouldQuoteAsPartOfSomethingElse() {
        for (String start : List.of(
                "//h/sales;user=u;",
                "//h/sales&",
                "//h/sales ",
                "sales;",
                "//h/sales?user=u;",
                "//h/sales?user=u?",
                "//h/sales?user=u&sslmode=require;")) {
            assertRefused(
                    "dataset needs a URL", b -> b.dataset("sales", "jdbc:postgresql:" + start + "password=" + SECRET));
        }
        for (String query :
                List.of("user=u@corp&password=a;b=?user=c;password=", "options=-c%20search_path=x&sslpassword=a=")) {
            assertThatCode(() -> SluiceServer.builder().dataset("sales", "jdbc:postgresql://h/sales?" + query))
                    .doesNotThrowAnyException();
        }
    }

    @Test
    void otherWrongChoices() {
        assertRefused("advertise must be", b -> b.advertise("no-port"));
        assertRefused("must open with _", b -> b.kafka(Map.of("sluice.spill.topic", "spills")));
        assertRefused(
                "name must look like",
                b -> b.topic(Topic.newBuilder().setName("orders").build()));
        assertRefused(
                "ack_deadline_seconds",
                b -> b.subscription(Subscription.newBuilder()
                        .setName("projects/local/subscriptions/billing")
                        .setTopic("projects/local/topics/orders")
                        .setAckDeadlineSeconds(1)
                        .build()));
    }

    private static void assertRefused(String text, Consumer<SluiceServer.Builder> choice) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> choice.accept(SluiceServer.builder()))
                .withMessageContaining(text)
                .withMessageNotContaining(SECRET);
    }
}
