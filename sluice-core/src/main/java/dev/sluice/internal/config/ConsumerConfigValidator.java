package dev.sluice.internal.config;

import static dev.sluice.internal.config.Checks.require;

import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.config.ConfigDef;

/** Checks for the mistakes that Kafka's consumer would refuse without saying which setting is wrong. */
final class ConsumerConfigValidator {
    private ConsumerConfigValidator() {}

    static ConsumerConfig validate(ConsumerConfig config, boolean joinsGroup) {
        for (String name : List.of("partition.assignment.strategy", "interceptor.classes", "metric.reporters")) {
            for (Object plugIn : config.getList(name)) {
                ConfigDef.parseType(name, plugIn, ConfigDef.Type.CLASS);
            }
        }
        require(
                !joinsGroup || config.getInt("heartbeat.interval.ms") < config.getInt("session.timeout.ms"),
                "heartbeat.interval.ms must be less than session.timeout.ms");
        return config;
    }
}
