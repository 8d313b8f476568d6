package dev.sluice.server;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.net.HostAndPort;
import com.google.pubsub.v1.Subscription;
import com.google.pubsub.v1.Topic;
import dev.sluice.server.access.AccessOptions;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.api.TopicRules;
import dev.sluice.server.kafka.KafkaSettings;
import dev.sluice.server.memory.MemoryBudget;
import dev.sluice.server.sink.push.PushOptions;
import dev.sluice.server.sink.table.Datasets;
import dev.sluice.server.transport.HttpListener;
import dev.sluice.server.transport.Tls;
import dev.sluice.spi.SettingException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The Pub/Sub v1 API on a Kafka cluster, over gRPC and REST on one port. It keeps all of its state in Kafka. Thread-safe.
 *
 * <pre>{@code
 * try (var server = SluiceServer.builder().kafka("localhost:9092").port(0).start()) {
 *     run(server.endpoint());
 * }
 * }</pre>
 */
public final class SluiceServer implements AutoCloseable {
    private final Assembly assembly;
    private final HostAndPort endpoint;

    private SluiceServer(Assembly assembly, HostAndPort endpoint) {
        this.assembly = assembly;
        this.endpoint = endpoint;
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Optional. Does the part of a first start that needs no Kafka, for a caller that is still waiting for its broker. */
    public static void preload() {
        HttpListener.preload();
    }

    /** {@code HOST:PORT}, as {@code PUBSUB_EMULATOR_HOST} takes it. */
    public String endpoint() {
        return endpoint.toString();
    }

    public int port() {
        return endpoint.getPort();
    }

    /** Stops handing out messages, waits for the acks of those that are out, commits, and frees the port. */
    @Override
    public void close() {
        assembly.close();
    }

    Assembly assembly() {
        return assembly;
    }

    /** The choices for a server. Not thread-safe. A wrong one throws {@link IllegalArgumentException} with its name. */
    public static final class Builder {
        private static final String SPILL_TOPIC = "sluice.spill.topic";

        private final Map<String, Object> kafka = new HashMap<>();
        private String host = "127.0.0.1";
        private int port = 8085;
        private String project = "local";
        private Optional<Integer> partitions = Optional.empty();
        private long messageMemory = Runtime.getRuntime().maxMemory() / 4;
        private Duration drainTimeout = Duration.ofSeconds(5);
        private PushOptions push = PushOptions.DEFAULT;
        private Datasets datasets = Datasets.NONE;
        private Optional<Path> exportRoot = Optional.empty();
        private Clock clock = Clock.systemUTC();
        private Optional<HostAndPort> advertised = Optional.empty();
        private Optional<Tls> tls = Optional.empty();
        private AccessOptions access = AccessOptions.NONE;
        private boolean insecure;
        private final List<Topic> topics = new ArrayList<>();
        private final List<Subscription> subscriptions = new ArrayList<>();

        private Builder() {}

        /** The brokers, as {@code host:port,host:port}. */
        public Builder kafka(String bootstrapServers) {
            return kafka(Map.of("bootstrap.servers", bootstrapServers));
        }

        /** Settings for all of the server's Kafka clients, such as those for TLS and SASL. They add to earlier ones. */
        public Builder kafka(Map<String, ?> settings) {
            checkArgument(
                    !settings.containsKey(SPILL_TOPIC) || !ResourceName.isId(String.valueOf(settings.get(SPILL_TOPIC))),
                    "kafka setting " + SPILL_TOPIC + " must open with _, or the API would take it for a user's topic");
            Secrets.checkKafka(settings);
            kafka.putAll(settings);
            return this;
        }

        /** The address to listen on. Any but loopback needs {@link #tls} and a {@link #token}. Default: 127.0.0.1. */
        public Builder host(String host) {
            resolve(host);
            this.host = host;
            return this;
        }

        /** 0 picks a free one. Default: 8085. */
        public Builder port(int port) {
            SettingException.check(port >= 0 && port <= 65_535, "port", "must be from 0 to 65535, but is " + port);
            this.port = port;
            return this;
        }

        /** The {@code HOST:PORT} at which other servers reach this one. */
        public Builder advertise(String hostPort) {

            try {
                advertised = Optional.of(HostAndPort.fromString(hostPort))
                        .filter(address -> !address.getHost().isEmpty() && address.getPortOrDefault(0) > 0);
            } catch (IllegalArgumentException e) {
                advertised = Optional.empty();
            }
            SettingException.check(advertised.isPresent(), "advertise", "must be HOST:PORT, but is '" + hostPort + "'");
            return this;
        }

        /** Serves only TLS. The chain has the server's certificate first, and the key is not encrypted. */
        public Builder tls(Path certificateChainPem, Path privateKeyPem) {
            tls = Optional.of(Tls.read(certificateChainPem, privateKeyPem));
            return this;
        }

        /**
         * Whoever sends {@code Authorization: Bearer SECRET} is this principal. With the first token, every call needs one.
         *
         * @param principal {@code user:NAME}, {@code serviceAccount:NAME} or {@code group:NAME}. A plain name is a user's.
         * @param secret at least 16 characters. A principal may have several.
         */
        public Builder token(String principal, String secret) {
            access = access.withToken(principal, secret);
            return this;
        }

        /** As {@link #token}, by the secret's SHA-256 in hexadecimal, so that no file need hold the secret. */
        public Builder tokenSha256(String principal, String digest) {
            access = access.withTokenSha256(principal, digest);
            return this;
        }

        /**
         * Gives a role beside what IAM policies give.
         *
         * @param role {@code publisher}, {@code subscriber}, {@code viewer}, {@code editor} or {@code admin}; for a push
         *     identity or an export target, {@code user}
         * @param resource {@code *}, {@code projects/PROJECT}, a resource's full name, {@code serviceAccounts/EMAIL},
         *     {@code datasets/PROJECT.DATASET}, {@code tables/PROJECT.DATASET.TABLE} or {@code buckets/BUCKET}
         */
        public Builder grant(String principal, String role, String resource) {
            access = access.withGrant(principal, role, resource);
            return this;
        }

        /** Allows a {@link #host} other than loopback without TLS or without tokens. Default: false. */
        public Builder insecure(boolean insecure) {
            this.insecure = insecure;
            return this;
        }

        /** Makes the topic at start. If it exists, the fields that are set here are brought up to date. */
        public Builder topic(Topic topic) {
            try {
                ResourceName.topic("name", topic.getName());
                TopicRules.complete(topic, Fields.LONGEST_RETENTION);
            } catch (ApiException e) {
                throw refusal("topic", e);
            }
            topics.add(topic);
            return this;
        }

        /** As {@link #topic}. If a field that cannot change differs, the server does not start, and says which. */
        public Builder subscription(Subscription subscription) {
            try {
                DeclaredResources.check(subscription);
            } catch (ApiException e) {
                throw refusal("subscription", e);
            }
            subscriptions.add(subscription);
            return this;
        }

        /** The project whose topics are the Kafka topics of the same names. Default: {@code local}. */
        public Builder project(String project) {
            SettingException.check(
                    ResourceName.isProject(project),
                    "project",
                    "must be made of letters, digits and ._:-, but is '" + project + "'");
            this.project = project;
            return this;
        }

        /** For each topic that the server creates. Default: the cluster's {@code num.partitions}. */
        public Builder partitions(int partitions) {
            SettingException.check(partitions >= 1, "partitions", "must be at least 1, but is " + partitions);
            this.partitions = Optional.of(partitions);
            return this;
        }

        /** What all subscriptions share for messages that are read ahead or leased. Default: a quarter of the heap. */
        public Builder messageMemory(long bytes) {
            SettingException.check(bytes >= 1, "messageMemory", "must be at least 1, but is " + bytes);
            this.messageMemory = bytes;
            return this;
        }

        /** How long {@link #close} waits for acks. What is unacked by then comes again. Default: 5 s. */
        public Builder drainTimeout(Duration timeout) {
            SettingException.check(!timeout.isNegative(), "drainTimeout", "must not be negative, but is " + timeout);
            this.drainTimeout = timeout;
            return this;
        }

        /** The most requests that one push subscription has under way. Default: 1,000. */
        public Builder pushConcurrency(int requests) {
            push = new PushOptions(requests, push.issuer());
            return this;
        }

        /** The {@code iss} of push tokens: the URL at which endpoints reach this server. Default: {@code http://HOST:PORT}. */
        public Builder pushIssuer(String url) {
            push = new PushOptions(push.concurrency(), Optional.of(url));
            return this;
        }

        /** Exports the tables of a {@code DATASET} or {@code PROJECT.DATASET} to this PostgreSQL or SQLite database. */
        public Builder dataset(String name, String jdbcUrl) {
            Secrets.checkJdbc(jdbcUrl);
            datasets = datasets.with(name, jdbcUrl);
            return this;
        }

        /** Exports the tables of every other dataset to the SQLite file {@code DATASET.db} here. Default: refuses them. */
        public Builder embeddedDatasets(Path folder) {
            datasets = datasets.embeddedIn(folder);
            return this;
        }

        /** The folder whose folders are the buckets of file exports. Default: refuses them. */
        public Builder exportRoot(Path folder) {
            SettingException.check(
                    Files.isDirectory(folder), "exportRoot", "must be a folder that exists, but is " + folder);
            exportRoot = Optional.of(folder.toAbsolutePath());
            return this;
        }

        /** The time by which messages, subscriptions and snapshots expire. */
        Builder clock(Clock clock) {
            this.clock = clock;
            return this;
        }

        /** Optional. Refuses choices that do not go together, as {@link #start} does, without needing Kafka. */
        public Builder check() {
            access.requireComplete();
            SettingException.check(
                    resolve(host).isLoopbackAddress() || insecure || (tls.isPresent() && access.enforced()),
                    "host",
                    "must be a loopback address unless the server has TLS and tokens, or is told to be insecure, but"
                            + " is " + host);
            return this;
        }

        /**
         * Starts the server, and returns once it serves.
         *
         * @throws SluiceException if Kafka cannot be used, the port is taken, or a declared resource cannot be made
         */
        public SluiceServer start() {
            checkArgument(kafka.containsKey("bootstrap.servers"), "kafka must name the bootstrap.servers");
            check();
            AtomicBoolean declared = new AtomicBoolean();
            Assembly assembly = new Assembly(new Options(
                    new KafkaSettings(kafka),
                    new InetSocketAddress(resolve(host), port),
                    project,
                    partitions,
                    new MemoryBudget(Runtime.getRuntime().maxMemory(), System::nanoTime),
                    messageMemory,
                    drainTimeout,
                    push,
                    datasets,
                    exportRoot,
                    clock,
                    advertised,
                    tls,
                    access,
                    declared::get));
            int bound = assembly.start();
            try {
                assembly.make(new DeclaredResources(topics, subscriptions));
            } catch (RuntimeException e) {
                assembly.close();
                throw e;
            }
            declared.set(true);
            return new SluiceServer(assembly, HostAndPort.fromParts(host, bound));
        }

        private static IllegalArgumentException refusal(String noun, ApiException cause) {
            String message = noun + " " + cause.getMessage();
            return cause.field().isPresent()
                    ? new SettingException(cause.field().get(), message, cause)
                    : new IllegalArgumentException(message, cause);
        }

        @SuppressWarnings("AddressSelection") // One listener takes one address.
        private static InetAddress resolve(String host) {
            try {
                return InetAddress.getByName(host);
            } catch (UnknownHostException e) {
                throw new SettingException("host", "host is not known: " + host, e);
            }
        }
    }
}
