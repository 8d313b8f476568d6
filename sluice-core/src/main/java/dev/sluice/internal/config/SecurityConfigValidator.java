package dev.sluice.internal.config;

import static dev.sluice.internal.config.Checks.require;
import static org.apache.kafka.common.config.SaslConfigs.SASL_JAAS_CONFIG;

import java.io.File;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.security.auth.login.Configuration;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Checks the SASL and TLS settings for mistakes that Kafka would show only as a timeout, or in a message that quotes a
 * part of the password.
 */
public final class SecurityConfigValidator {
    private static final String MECHANISM = "sasl.mechanism";
    private static final List<String> MECHANISMS =
            List.of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI");
    private static final String BUILT_IN_MODULES = "org.apache.kafka.common.security.";

    /** A setting of librdkafka, which Kafka's Java client would ignore, and the Java settings that do its job. */
    private record LibrdkafkaSetting(String name, List<String> javaNames, String advice) {}

    private static final List<LibrdkafkaSetting> LIBRDKAFKA = Stream.of(
                    librdkafka(
                            "sasl.username sasl.password sasl.kerberos.keytab sasl.kerberos.principal"
                                    + " sasl.oauthbearer.client.id",
                            SASL_JAAS_CONFIG,
                            SASL_JAAS_CONFIG
                                    + "=MODULE required username=\"NAME\" password=\"SECRET\"; where MODULE is, for"
                                    + " PLAIN, " + BUILT_IN_MODULES + "plain.PlainLoginModule"),
                    librdkafka(
                            "ssl.ca.location ssl.ca.pem",
                            "ssl.truststore.location ssl.truststore.certificates ssl.engine.factory.class",
                            "ssl.truststore.type=PEM and ssl.truststore.location"),
                    librdkafka(
                            "ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem",
                            "ssl.keystore.location ssl.keystore.key ssl.engine.factory.class",
                            "ssl.keystore.type=PEM and ssl.keystore.location, a file with the key and the certificates"),
                    librdkafka("metadata.broker.list", "bootstrap.servers", "bootstrap.servers"))
            .flatMap(Function.identity())
            .toList();

    private SecurityConfigValidator() {}

    private static Stream<LibrdkafkaSetting> librdkafka(String names, String javaNames, String advice) {
        return Stream.of(names.split(" "))
                .map(name -> new LibrdkafkaSetting(name, List.of(javaNames.split(" ")), advice));
    }

    static String protocol(Map<String, ?> properties) {
        Object protocol = properties.get("security.protocol");
        return protocol == null ? "PLAINTEXT" : protocol.toString().strip().toUpperCase(Locale.ROOT);
    }

    /** The properties must already have Kafka's names, as {@link PropertyParser#parse} gives them. */
    public static void validate(Map<String, ?> properties) {
        for (LibrdkafkaSetting setting : LIBRDKAFKA) {
            require(
                    !properties.containsKey(setting.name())
                            || setting.javaNames().stream().anyMatch(properties::containsKey),
                    setting.name() + " is a setting of librdkafka, which Kafka's Java client ignores. Use "
                            + setting.advice());
        }
        if (protocol(properties).endsWith("SSL") && !properties.containsKey("ssl.engine.factory.class")) {
            for (String store : List.of("ssl.truststore.location", "ssl.keystore.location")) {
                Object file = properties.get(store);
                require(
                        file == null
                                || PropertyParser.isForProvider(file)
                                || new File(file.toString().strip()).canRead(),
                        store + " names a file that cannot be read: " + file);
            }
        }
        if (!protocol(properties).startsWith("SASL")) {
            return;
        }
        Object login = properties.get(SASL_JAAS_CONFIG);
        require(
                login != null || Configuration.getConfiguration().getAppConfigurationEntry("KafkaClient") != null,
                "sasl.jaas.config is missing, and security.protocol needs it");
        String module = login instanceof String text && !text.startsWith("${") ? loadedModule(text) : "";
        checkMechanism(properties.get(MECHANISM), module.startsWith(BUILT_IN_MODULES) && !hasPlugIn(properties));
    }

    private static boolean hasPlugIn(Map<String, ?> properties) {
        return properties.containsKey("security.providers")
                || properties.containsKey("sasl.client.callback.handler.class");
    }

    private static String loadedModule(String login) {
        validateJaasConfig(SASL_JAAS_CONFIG, login);
        String module = parse(login).configurationEntries().get(0).getLoginModuleName();
        try {
            return Class.forName(module, false, Utils.getContextOrKafkaClassLoader())
                    .getName();
        } catch (ClassNotFoundException e) {
            throw new IllegalArgumentException(
                    SASL_JAAS_CONFIG + " names " + module + ", which is not on the class path", e);
        }
    }

    /**
     * A plug-in may bring a mechanism of any name. Kafka's own login modules need one of Kafka's mechanisms, and the
     * default, which is Kerberos, fits none of them.
     */
    private static void checkMechanism(@Nullable Object given, boolean builtInModule) {
        String choice = String.join(", ", MECHANISMS);
        if (given == null) {
            require(!builtInModule, MECHANISM + " is missing. It must be one of " + choice);
        } else if (!PropertyParser.isForProvider(given)
                && !MECHANISMS.contains(given.toString().strip())) {
            String capitals = given.toString().strip().toUpperCase(Locale.ROOT);
            require(!MECHANISMS.contains(capitals), MECHANISM + " must be " + capitals + ", in capitals");
            require(!builtInModule, MECHANISM + " must be one of " + choice + ", but is '" + given + "'");
        }
    }

    private static JaasContext parse(String login) {
        return JaasContext.loadClientContext(Map.of(SASL_JAAS_CONFIG, new Password(login)));
    }

    /** Drops Kafka's own exception, which quotes the word at which parsing stopped and so may show the password. */
    @SuppressWarnings("UnusedException")
    public static void validateJaasConfig(String name, Object value) {
        if (name.contains(SASL_JAAS_CONFIG) && value instanceof String login && !login.startsWith("${")) {
            try {
                parse(login);
            } catch (RuntimeException quotesIt) {
                throw new IllegalArgumentException(SASL_JAAS_CONFIG + " must be a login module that Kafka allows, then:"
                        + " required username=\"NAME\" password=\"SECRET\"; with \\ before each \" and \\ in those");
            }
        }
    }
}
