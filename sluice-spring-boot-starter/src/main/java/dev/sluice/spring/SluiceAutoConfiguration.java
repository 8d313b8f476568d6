package dev.sluice.spring;

import dev.sluice.SluiceMeters;
import io.micrometer.core.instrument.MeterRegistry;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** Runs the {@link SluiceListener} methods, with meters, a health indicator and an Actuator endpoint where their libraries are present. */
// After Kafka's, in Boot 4 and Boot 3, so that a KafkaListenerConfigurer has set its validator when the methods are
// read.
@AutoConfiguration(
        afterName = {
            "org.springframework.boot.kafka.autoconfigure.KafkaAutoConfiguration",
            "org.springframework.boot.autoconfigure.kafka.KafkaAutoConfiguration"
        })
public final class SluiceAutoConfiguration {
    /** Boot 3 and Boot 4 each have a condition for this, in different packages. */
    private static final String HEALTH_ENABLED =
            "${management.health.sluice.enabled:${management.health.defaults.enabled:true}}";

    SluiceAutoConfiguration() {}

    @Bean
    SluiceSubscribers sluiceSubscribers(
            ConfigurableListableBeanFactory beans,
            Environment environment,
            ObjectProvider<SubscriptionCustomizer> customizers,
            ObjectProvider<SluiceSubscribers.Watcher> watchers) {
        return new SluiceSubscribers(new ListenerScanner(beans, environment), customizers, watchers);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterRegistry.class)
    static class Meters {
        @Bean
        SluiceSubscribers.Watcher sluiceMeters(ObjectProvider<MeterRegistry> registries) {
            return subscriber -> registries.ifUnique(registry -> SluiceMeters.bind(subscriber, registry));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(WebEndpoint.class)
    static class Endpoint {
        /** Boot's own rules would also allow writes through a default for all endpoints, or through the older "enabled" property. */
        @Bean
        SluiceEndpoint sluiceEndpoint(SluiceSubscribers subscribers, Environment environment) {
            String access = environment.getProperty("management.endpoint.sluice.access", "");
            return access.strip().equalsIgnoreCase("unrestricted")
                    ? new WritableSluiceEndpoint(subscribers)
                    : new SluiceEndpoint(subscribers);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    @ConditionalOnExpression(HEALTH_ENABLED)
    static class Boot4Health {
        @Bean
        HealthIndicator sluiceHealthIndicator(SluiceSubscribers subscribers) {
            return () -> {
                HealthReport report = HealthReport.of(subscribers);
                return Health.status(report.status())
                        .withDetails(report.details())
                        .build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.actuate.health.HealthIndicator.class)
    @ConditionalOnExpression(HEALTH_ENABLED)
    static class Boot3Health {
        @Bean
        org.springframework.boot.actuate.health.HealthIndicator sluiceHealthContributor(SluiceSubscribers subscribers) {
            return () -> {
                HealthReport report = HealthReport.of(subscribers);
                return org.springframework.boot.actuate.health.Health.status(report.status())
                        .withDetails(report.details())
                        .build();
            };
        }
    }
}
