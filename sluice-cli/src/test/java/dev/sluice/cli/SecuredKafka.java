package dev.sluice.cli;

import static org.awaitility.Awaitility.await;

import dev.sluice.embedded.EmbeddedKafka;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.ResourcePattern;

/** A broker with SASL over TLS whose users "library", "server" and "operator" may do nothing. Its plaintext listener may do all. */
final class SecuredKafka implements AutoCloseable {
    static final String PASSWORD = "hunter2-0123456789";
    private static final String LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required ";

    final EmbeddedKafka broker;
    private final Admin admin;
    private final String address;
    private final Path folder;

    SecuredKafka(Path folder) throws Exception {
        this.folder = folder;
        Certificate certificate = Certificate.forLoopback(folder);
        certificate.writeTo(folder);
        Path keystore = Files.writeString(folder.resolve("broker.pem"), certificate.key() + certificate.chain());
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            address = "127.0.0.1:" + free.getLocalPort();
        }
        broker = EmbeddedKafka.builder()
                .setting("listeners", "SASL_SSL://" + address)
                .setting("ssl.keystore.type", "PEM")
                .setting("ssl.keystore.location", keystore.toString())
                .setting("sasl.enabled.mechanisms", "PLAIN")
                .setting(
                        "listener.name.sasl_ssl.plain.sasl.jaas.config",
                        LOGIN + "user_library=\"%s\" user_server=\"%1$s\" user_operator=\"%1$s\";".formatted(PASSWORD))
                .setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
                .setting("super.users", "User:ANONYMOUS")
                .start();
        admin = Admin.create(Map.of("bootstrap.servers", broker.bootstrapServers()));
    }

    Map<String, String> login(String user, String password) {
        return Map.of(
                "bootstrap.servers",
                address,
                "security.protocol",
                "SASL_SSL",
                "ssl.truststore.type",
                "PEM",
                "ssl.truststore.location",
                folder.resolve("chain.pem").toString(),
                "sasl.mechanism",
                "PLAIN",
                "sasl.jaas.config",
                LOGIN + "username=\"" + user + "\" password=\"" + password + "\";");
    }

    /** Returns once the broker enforces it. */
    void allow(String user, ResourcePattern resource, AclOperation operation) throws Exception {
        var acl = new AclBinding(
                resource, new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW));
        admin.createAcls(List.of(acl)).all().get();
        await().pollInterval(Duration.ofMillis(10))
                .until(() -> !admin.describeAcls(acl.toFilter()).values().get().isEmpty());
    }

    @Override
    public void close() {
        admin.close();
        broker.close();
    }
}
