package dev.sluice.faults;

import static dev.sluice.faults.Waits.until;

import dev.sluice.Subscription;
import dev.sluice.embedded.EmbeddedKafka;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Brokers that differ from the shared one. */
final class Brokers {
    private Brokers() {}

    /** Below the range that the system hands out, so that no connection takes it while a broker is down. */
    static int freePort() {
        int port = ThreadLocalRandom.current().nextInt(20_000, 32_000);
        try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return probe.getLocalPort();
        } catch (IOException taken) {
            return freePort();
        }
    }

    /** Stops and starts again with the same address and data. */
    static final class Restartable implements AutoCloseable {
        private final EmbeddedKafka.Builder builder;
        EmbeddedKafka kafka;

        Restartable(Path folder) {
            builder = EmbeddedKafka.builder()
                    .dataFolder(folder)
                    .port(freePort())
                    .setting("log.flush.interval.messages", String.valueOf(Long.MAX_VALUE));
            start();
        }

        void start() {
            kafka = builder.start();
        }

        void stop() {
            kafka.close();
        }

        @Override
        public void close() {
            stop();
        }
    }

    /** Has a login that may do everything which it has not been denied. */
    static final class Guarded implements AutoCloseable {
        private static final String PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required ";

        private final String address = "127.0.0.1:" + freePort();
        final EmbeddedKafka kafka = EmbeddedKafka.builder()
                .setting("listeners", "SASL_PLAINTEXT://" + address)
                .setting("sasl.enabled.mechanisms", "PLAIN")
                .setting("listener.name.sasl_plaintext.plain.sasl.jaas.config", PLAIN + "user_app=\"secret\";")
                .setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
                .setting("allow.everyone.if.no.acl.found", "true")
                .setting("super.users", "User:ANONYMOUS")
                .start();

        /** Its spill topic is the scene's name and {@code .spills}. */
        Subscription<String, String> subscription(Scene scene) {
            return scene.subscription().kafka(login(scene));
        }

        Map<String, String> login(Scene scene) {
            return Map.of(
                    "bootstrap.servers",
                    address,
                    "security.protocol",
                    "SASL_PLAINTEXT",
                    "sasl.mechanism",
                    "PLAIN",
                    "sasl.jaas.config",
                    PLAIN + "username=\"app\" password=\"secret\";",
                    "sluice.spill.topic",
                    scene.name + ".spills");
        }

        /** Returns what lifts the ban. */
        Runnable deny(Scene scene, AclOperation operation, ResourceType type, String name) {
            ResourcePattern resource = new ResourcePattern(type, name, PatternType.LITERAL);
            AclBinding ban = rule(resource, operation, AclPermissionType.DENY);
            Scene.get(scene.admin
                    .createAcls(List.of(rule(resource, AclOperation.ALL, AclPermissionType.ALLOW), ban))
                    .all());
            awaitRules(scene, ban, 1);
            return () -> {
                Scene.get(scene.admin.deleteAcls(List.of(ban.toFilter())).all());
                awaitRules(scene, ban, 0);
            };
        }

        private static AclBinding rule(ResourcePattern resource, AclOperation operation, AclPermissionType type) {
            return new AclBinding(resource, new AccessControlEntry("User:app", "*", operation, type));
        }

        private static void awaitRules(Scene scene, AclBinding rule, int count) {
            until(() -> Scene.get(scene.admin.describeAcls(rule.toFilter()).values())
                            .size()
                    == count);
        }

        @Override
        public void close() {
            kafka.close();
        }
    }
}
