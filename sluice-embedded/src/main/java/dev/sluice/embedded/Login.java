package dev.sluice.embedded;

import dev.sluice.embedded.internal.ScramAccount;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.security.scram.ScramLoginModule;

/**
 * The one account of a broker that requires a login.
 *
 * <p>Clients in the broker's process use PLAIN, which costs nothing per connection. Other processes are given SCRAM, which
 * never sends the secret: they may outlive the broker, and reconnect to whoever has taken its port.
 */
final class Login {
    static final String PROTOCOL = "SASL_PLAINTEXT";
    static final String CLIENT_FILE = "sluice-client.properties";
    private static final String SECRET_FILE = "sluice.secret";
    private static final String USER = "sluice";
    private static final String SCRAM = "SCRAM-SHA-256";

    private final DataFolder folder;
    private final String secret;

    /** Keeps the folder's secret, unless it has none or others could have read it. */
    Login(DataFolder folder) throws IOException {
        this.folder = folder;
        folder.hideLogs();
        byte[] random = new byte[32];
        new SecureRandom().nextBytes(random);
        secret = folder.readPrivate(SECRET_FILE)
                .map(String::strip)
                .filter(stored -> stored.matches("[0-9a-f]{64}"))
                .orElse(HexFormat.of().formatHex(random));
        folder.writePrivate(SECRET_FILE, secret + "\n");
    }

    Map<String, String> brokerSettings() {
        Map<String, String> settings = new HashMap<>();
        settings.put("inter.broker.listener.name", BrokerSettings.CLIENT_LISTENER);
        settings.put("sasl.enabled.mechanisms", "PLAIN," + SCRAM);
        settings.put("sasl.mechanism.inter.broker.protocol", "PLAIN");
        settings.put("sasl.mechanism.controller.protocol", "PLAIN");
        for (String listener : List.of(BrokerSettings.CLIENT_LISTENER, BrokerSettings.CONTROLLER_LISTENER)) {
            String plain = ("listener.name." + listener + ".plain.").toLowerCase(Locale.ROOT);
            String scram = ("listener.name." + listener + "." + SCRAM + ".").toLowerCase(Locale.ROOT);
            settings.put(
                    plain + "sasl.jaas.config", jaas(PlainLoginModule.class, " user_" + USER + "=\"" + secret + "\""));
            settings.put(scram + "sasl.jaas.config", jaas(ScramLoginModule.class, ""));
            settings.put(scram + "sasl.server.callback.handler.class", ScramAccount.class.getName());
        }
        return settings;
    }

    Map<String, String> inProcess(String bootstrapServers) {
        return client(bootstrapServers, "PLAIN", PlainLoginModule.class);
    }

    void writeClientFile(String bootstrapServers) throws IOException {
        StringBuilder text = new StringBuilder("# The broker writes this file at each start. Keep it secret.\n");
        new TreeMap<>(client(bootstrapServers, SCRAM, ScramLoginModule.class))
                .forEach((name, value) -> text.append(name + "=" + value + "\n"));
        folder.writePrivate(CLIENT_FILE, text.toString());
    }

    private Map<String, String> client(String bootstrapServers, String mechanism, Class<?> module) {
        return Map.of(
                "bootstrap.servers", bootstrapServers,
                "security.protocol", PROTOCOL,
                "sasl.mechanism", mechanism,
                "sasl.jaas.config", jaas(module, ""));
    }

    private String jaas(Class<?> module, String more) {
        return module.getName() + " required username=\"" + USER + "\" password=\"" + secret + "\"" + more + ";";
    }
}
