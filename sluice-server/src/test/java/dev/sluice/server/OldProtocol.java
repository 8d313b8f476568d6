package dev.sluice.server;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.UnaryOperator;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageUtil;

/** A loopback proxy that tells clients that the broker behind it speaks only an older release's protocol. */
final class OldProtocol implements AutoCloseable {
    /** The highest version of each request, by its key. */
    static final int[] KAFKA_2_7 = {
        8, 12, 5, 9, 4, 3, 6, 3, 8, 7, 3, 7, 4, 4, 5, 5, 4, 1, 3, 6, 5, 2, 4, 3, 2, 2, 2, 0, 3, 2, 2, 2, 3, 1, 1, 2, 2,
        3, 2, 2, 2, 2, 2, 2, 1, 0, 0, 0, 0, 0, 0, 0
    };

    static final int[] KAFKA_2_8 = {
        9, 12, 6, 11, 5, 3, 7, 3, 8, 7, 3, 7, 4, 4, 5, 5, 4, 1, 3, 7, 6, 2, 4, 4, 3, 3, 3, 1, 3, 2, 2, 2, 4, 2, 2, 2, 2,
        3, 2, 2, 2, 2, 2, 2, 1, 0, 0, 0, 1, 1, 0, 0
    };

    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final int brokerPort;
    volatile int[] versions;

    OldProtocol(int brokerPort, int[] versions) throws IOException {
        this.brokerPort = brokerPort;
        this.versions = versions;
        threads.execute(this::accept);
    }

    String address() {
        return "127.0.0.1:" + listener.getLocalPort();
    }

    private void accept() {
        while (!listener.isClosed()) {
            try {
                Socket client = listener.accept();
                Socket broker = new Socket(InetAddress.getLoopbackAddress(), brokerPort);
                Map<Integer, Short> askedForVersions = new ConcurrentHashMap<>();
                threads.execute(() -> copy(client, broker, request -> {
                    if (request.getShort(0) == ApiKeys.API_VERSIONS.id) {
                        askedForVersions.put(request.getInt(4), request.getShort(2));
                    }
                    return request;
                }));
                threads.execute(() -> copy(broker, client, response -> {
                    Short version = askedForVersions.remove(response.getInt(0));
                    return version == null ? response : capped(response, version);
                }));
            } catch (IOException closed) {
                return;
            }
        }
    }

    private ByteBuffer capped(ByteBuffer response, short version) {
        int correlation = response.getInt();
        var data = new ApiVersionsResponseData(new ByteBufferAccessor(response), version);
        data.apiKeys().removeIf(api -> api.apiKey() >= versions.length);
        data.apiKeys().forEach(api -> api.setMaxVersion((short) Math.min(api.maxVersion(), versions[api.apiKey()])));
        data.supportedFeatures().clear();
        data.finalizedFeatures().clear();
        ByteBuffer body = MessageUtil.toByteBufferAccessor(data, version).buffer();
        return ByteBuffer.allocate(4 + body.remaining()).putInt(correlation).put(body);
    }

    private static void copy(Socket from, Socket to, UnaryOperator<ByteBuffer> change) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            var in = new DataInputStream(from.getInputStream());
            var out = new DataOutputStream(to.getOutputStream());
            while (true) {
                byte[] frame = change.apply(ByteBuffer.wrap(in.readNBytes(in.readInt())))
                        .array();
                out.writeInt(frame.length);
                out.write(frame);
            }
        } catch (IOException closed) {
            // Closing both sockets passes the end on.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdown();
    }
}
