package dev.sluice.cli.kafka;

import dev.sluice.Sluice;
import dev.sluice.cli.settings.Spelling;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.SaslConfigs;

/** Checks Kafka's client settings one at a time, so that the caller can say where a bad one stands. */
public final class ClientSettings {
    private ClientSettings() {}

    /**
     * Refuses an unknown name or a bad value.
     *
     * @param all the names of all settings that are given. If one loads a plug-in, unknown names may be meant for that.
     * @throws IllegalArgumentException with a message that shows no password
     */
    public static void check(String name, String value, Set<String> all) {
        Map<String, ConfigDef.ConfigKey> known =
                new HashMap<>(AdminClientConfig.configDef().configKeys());
        known.putAll(ProducerConfig.configDef().configKeys());
        known.putAll(ConsumerConfig.configDef().configKeys());
        ConfigDef.ConfigKey key = known.get(name);
        if (key == null) {
            boolean plugIn = all.stream().anyMatch(other -> other.matches(".*\\.(class|classes|providers|reporters)"));
            if (!plugIn && !name.equals("sluice.spill.topic")) {
                throw new IllegalArgumentException(Spelling.unknown(name, known.keySet()));
            }
        } else if (name.equals(SaslConfigs.SASL_JAAS_CONFIG)) {
            checkLogin(value);
        } else if (!isForProvider(value)) {
            try {
                Object parsed = ConfigDef.parseType(name, value, key.type);
                if (key.validator != null) {
                    key.validator.ensureValid(name, parsed);
                }
            } catch (ConfigException e) {
                throw new IllegalArgumentException(e.getMessage(), e);
            }
        }
    }

    /** The library refuses a malformed login without quoting it. */
    static void checkLogin(String jaas) {
        Sluice.withoutGroup().kafka(Map.of(SaslConfigs.SASL_JAAS_CONFIG, jaas));
    }

    private static boolean isForProvider(String value) {
        return value.startsWith("${");
    }
}
