package dev.sluice.internal.config;

import static dev.sluice.internal.config.Checks.require;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Deserializer;

/** Gives each subscriber a pool of deserializers, for its keys or for its values. */
@FunctionalInterface
public interface DeserializerFactory {
    DeserializerFactory RAW = shared(new ByteArrayDeserializer());

    DeserializerPool open(Map<String, Object> properties);

    /** All subscribers share one pool here, because there is only one deserializer to lend. */
    static DeserializerFactory shared(Deserializer<?> deserializer) {
        DeserializerPool pool = new DeserializerPool(deserializer);
        return properties -> pool.retained();
    }

    static DeserializerFactory pooled(Supplier<? extends Deserializer<?>> supplier) {
        return properties -> pool(supplier, Object.class);
    }

    static DeserializerFactory named(Class<?> type, boolean isKey) {
        String setting =
                isKey ? ConsumerConfig.KEY_DESERIALIZER_CLASS_CONFIG : ConsumerConfig.VALUE_DESERIALIZER_CLASS_CONFIG;
        return properties -> {
            require(properties.containsKey(setting), setting + " is missing, and configuredDeserializers needs it");
            ConfigDef definition = new ConfigDef().define(setting, ConfigDef.Type.CLASS, ConfigDef.Importance.HIGH, "");
            try {
                AbstractConfig config = new AbstractConfig(definition, properties, false);
                Class<?> named = config.getClass(setting);
                require(Deserializer.class.isAssignableFrom(named), setting + ": " + named + " is not a Deserializer");
                return pool(() -> configured(config, setting, isKey), type);
            } catch (ConfigException e) {
                throw new IllegalArgumentException(e.getMessage(), e);
            }
        };
    }

    private static Deserializer<?> configured(AbstractConfig config, String setting, boolean isKey) {
        Deserializer<?> deserializer = config.getConfiguredInstance(setting, Deserializer.class);
        deserializer.configure(new HashMap<>(config.originals()), isKey);
        return deserializer;
    }

    private static DeserializerPool pool(Supplier<? extends Deserializer<?>> supplier, Class<?> type) {
        return new DeserializerPool(supplier, type).retained();
    }
}
