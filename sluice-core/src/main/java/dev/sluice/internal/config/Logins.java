package dev.sluice.internal.config;

import static org.apache.kafka.common.config.SaslConfigs.SASL_JAAS_CONFIG;

import java.util.Map;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;

/** Refuses a malformed login before Kafka does, which quotes the word at which it stopped: often a part of the password. */
public final class Logins {
    private Logins() {}

    @SuppressWarnings("UnusedException")
    public static void check(String name, Object value) {
        if (name.contains(SASL_JAAS_CONFIG) && value instanceof String login && !login.startsWith("${")) {
            try {
                JaasContext.loadClientContext(Map.of(SASL_JAAS_CONFIG, new Password(login)));
            } catch (RuntimeException quotesIt) {
                throw new IllegalArgumentException(SASL_JAAS_CONFIG + " must be a login module that Kafka allows, then:"
                        + " required username=\"NAME\" password=\"SECRET\"; with \\ before each \" and \\ in those");
            }
        }
    }
}
