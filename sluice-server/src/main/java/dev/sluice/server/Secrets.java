package dev.sluice.server;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.common.config.SaslConfigs;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;

/** Refuses malformed settings that hold a password, before they reach a library that would quote them. */
final class Secrets {
    private static final String HOST = "([\\w.-]*|\\[[\\w:.%]+])(:\\d{1,5})?";
    private static final Pattern POSTGRES =
            Pattern.compile("jdbc:postgresql://(" + HOST + "(," + HOST + ")*/[^/?]*)?(\\?.*)?");

    private Secrets() {}

    static void checkKafka(Map<String, ?> settings) {
        if (settings.get(SaslConfigs.SASL_JAAS_CONFIG) instanceof String login) {
            try {
                JaasContext.loadClientContext(Map.of(SaslConfigs.SASL_JAAS_CONFIG, new Password(login)));
            } catch (RuntimeException quotesIt) {
                throw new IllegalArgumentException(
                        "kafka setting sasl.jaas.config must name one login module that Kafka"
                                + " allows, in the form: MODULE required username=\"NAME\" password=\"SECRET\";");
            }
        }
    }

    static void checkJdbc(String url) {
        checkArgument(
                !url.matches("(?s)jdbc:postgresql:/[^?].*")
                        || POSTGRES.matcher(url).matches(),
                "dataset needs a URL such as jdbc:postgresql://HOST/DATABASE?user=NAME&password=SECRET");
    }
}
