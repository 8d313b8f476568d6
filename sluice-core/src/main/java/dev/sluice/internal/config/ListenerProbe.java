package dev.sluice.internal.config;

import dev.sluice.SluiceException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Checks that each bootstrap server is a Kafka listener with the client's {@code security.protocol}. On a wrong port
 * Kafka's client only times out, or takes the first bytes of a TLS or HTTP answer for a length and allocates hundreds
 * of megabytes.
 */
public final class ListenerProbe {
    private static final long TIMEOUT = TimeUnit.SECONDS.toNanos(3);
    private static final int CONNECT_MS = 1_000;

    /** This correlation id's bytes are a blank line, which makes a web server answer. */
    private static final int CORRELATION = 0x0D0A0D0A;

    private static final byte[] API_VERSIONS = request(18, 0, new byte[0]);
    private static final byte[] METADATA_OF_NO_TOPIC = request(3, 4, new byte[5]);
    private static final byte[] HANDSHAKE_FOR_NO_MECHANISM = request(17, 1, new byte[2]);
    private static final short UNSUPPORTED_SASL_MECHANISM = 33;

    /** The listeners that have passed are not asked again, since a process may start thousands of subscribers. */
    private static final Set<String> VERIFIED = ConcurrentHashMap.newKeySet();

    private enum Answer {
        KAFKA,
        KAFKA_WANTS_SASL,
        TLS,
        NOT_KAFKA,
        DISCONNECTED,
        NONE
    }

    private final String host;
    private final int port;
    private final long deadline;

    private ListenerProbe(String host, int port, long deadline) {
        this.host = host;
        this.port = port;
        this.deadline = deadline;
    }

    public static void check(Map<String, ?> properties) {
        String protocol = SecurityConfigValidator.protocol(properties);
        long deadline = System.nanoTime() + TIMEOUT;
        Object servers = Objects.requireNonNullElse(properties.get("bootstrap.servers"), "");
        for (Object server : (List<?>) ConfigDef.parseType("bootstrap.servers", servers, ConfigDef.Type.LIST)) {
            String host = Utils.getHost(server.toString());
            Integer port = server.toString().matches(".*:\\d{1,5}") ? Utils.getPort(server.toString()) : null;
            if (host != null && port != null && port <= 65_535 && !VERIFIED.contains(protocol + " " + server)) {
                String mismatch = new ListenerProbe(host, port, deadline).mismatch(protocol, server);
                if (mismatch != null) {
                    throw new SluiceException(mismatch);
                }
            }
        }
    }

    private @Nullable String mismatch(String protocol, Object server) {
        boolean tls = protocol.equals("SSL") || protocol.equals("SASL_SSL");
        Answer answer =
                switch (protocol) {
                    case "PLAINTEXT" -> ask(METADATA_OF_NO_TOPIC);
                    case "SASL_PLAINTEXT" -> ask(API_VERSIONS);
                    default -> tls ? ask(clientHello()) : Answer.NONE;
                };
        String but = ", but security.protocol is " + protocol + ". Set it to ";
        if (answer == (tls ? Answer.TLS : Answer.KAFKA)) {
            VERIFIED.add(protocol + " " + server);
        } else if (answer == Answer.TLS) {
            return server + " uses TLS" + but + (protocol.equals("PLAINTEXT") ? "SSL or SASL_SSL" : "SASL_SSL");
        } else if (answer == Answer.NOT_KAFKA && !tls) {
            return server + " answers, but is not a Kafka broker. Check bootstrap.servers";
        } else if (answer == Answer.DISCONNECTED && tls && ask(API_VERSIONS) == Answer.KAFKA) {
            return "Kafka at " + server + " does not use TLS" + but + "PLAINTEXT or SASL_PLAINTEXT";
        } else if (answer == Answer.DISCONNECTED
                && protocol.equals("PLAINTEXT")
                && ask(HANDSHAKE_FOR_NO_MECHANISM) == Answer.KAFKA_WANTS_SASL) {
            return "Kafka at " + server + " needs a login" + but
                    + "SASL_PLAINTEXT, with sasl.mechanism and sasl.jaas.config";
        }
        return null;
    }

    private Answer ask(byte[] request) {
        int left = (int) TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime());
        if (left <= 0 || request.length == 0) {
            return Answer.NONE;
        }
        // Kafka's clients ignore the JVM's proxy settings too.
        try (Socket socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(new InetSocketAddress(host, port), Math.min(left, CONNECT_MS));
            socket.setSoTimeout(left);
            return exchange(socket, request);
        } catch (IOException unreachable) {
            return Answer.NONE;
        }
    }

    private static Answer exchange(Socket socket, byte[] request) {
        try {
            socket.getOutputStream().write(request);
            ByteBuffer size = ByteBuffer.wrap(socket.getInputStream().readNBytes(4));
            if (size.limit() < 4) {
                return Answer.DISCONNECTED;
            }
            // A TLS record opens with its type, an alert or a handshake, and the major version.
            if (size.getShort(0) == 0x1503 || size.getShort(0) == 0x1603) {
                return Answer.TLS;
            }
            if (size.get(0) != 0) {
                return Answer.NOT_KAFKA;
            }
            ByteBuffer body = ByteBuffer.wrap(socket.getInputStream().readNBytes(Math.min(size.getInt(0), 1 << 16)));
            if (body.limit() < 6 || body.getInt(0) != CORRELATION) {
                return Answer.NOT_KAFKA;
            }
            boolean refused = Arrays.equals(request, HANDSHAKE_FOR_NO_MECHANISM)
                    && body.getShort(4) == UNSUPPORTED_SASL_MECHANISM;
            return refused ? Answer.KAFKA_WANTS_SASL : Answer.KAFKA;
        } catch (SocketTimeoutException silent) {
            return Answer.NONE;
        } catch (IOException reset) {
            return Answer.DISCONNECTED;
        }
    }

    /**
     * Returns a TLS hello, or no bytes if this Java cannot make one. A TLS listener would count a plaintext request as
     * a failed login.
     */
    private byte[] clientHello() {
        try {
            SSLEngine engine = SSLContext.getDefault().createSSLEngine(host, port);
            engine.setUseClientMode(true);
            ByteBuffer hello = ByteBuffer.allocate(engine.getSession().getPacketBufferSize());
            engine.wrap(ByteBuffer.allocate(0), hello);
            return Arrays.copyOf(hello.array(), hello.position());
        } catch (IOException | NoSuchAlgorithmException e) {
            return new byte[0];
        }
    }

    /** Builds a Kafka request with an empty client id. */
    private static byte[] request(int api, int version, byte[] body) {
        return ByteBuffer.allocate(14 + body.length)
                .putInt(10 + body.length)
                .putShort((short) api)
                .putShort((short) version)
                .putInt(CORRELATION)
                .putShort((short) 0)
                .put(body)
                .array();
    }
}
