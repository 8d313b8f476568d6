package dev.sluice.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.embedded.EmbeddedKafka;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A real broker behind a proxy that can keep chosen requests from reaching it. */
final class FaultyKafka implements AutoCloseable {
    final EmbeddedKafka kafka;

    private final InetAddress loopback = InetAddress.getAllByName("127.0.0.1")[0];
    private final ServerSocket proxy = new ServerSocket(0, 50, loopback);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<String, Integer> dropsByText = new ConcurrentHashMap<>();

    FaultyKafka() throws IOException {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, loopback)) {
            port = free.getLocalPort();
        }
        inBackground(() -> accept(port));
        kafka = EmbeddedKafka.builder()
                .port(port)
                .setting("advertised.listeners", "PLAINTEXT://127.0.0.1:" + proxy.getLocalPort())
                .start();
    }

    /** From now on, a request that holds this text is dropped, and its connection is closed. Every request holds "". */
    void drop(String text) {
        dropsByText.put(text, 0);
    }

    void awaitDrop(String text) {
        Awaiting.until(() -> dropsByText.getOrDefault(text, 0) > 0);
    }

    void pass(String text) {
        dropsByText.remove(text);
    }

    @Override
    public void close() throws IOException {
        dropsByText.clear();
        try (proxy) {
            kafka.close();
        }
        threads.shutdown();
    }

    private Void accept(int port) throws IOException {
        while (true) {
            Socket client = proxy.accept();
            inBackground(() -> relay(client, port));
        }
    }

    private Void relay(Socket client, int port) throws IOException {
        try (client;
                Socket broker = new Socket(loopback, port)) {
            client.setTcpNoDelay(true);
            broker.setTcpNoDelay(true);
            inBackground(() -> {
                try (client) {
                    return broker.getInputStream().transferTo(client.getOutputStream());
                }
            });
            DataInputStream requests = new DataInputStream(client.getInputStream());
            while (true) {
                byte[] request = requests.readNBytes(requests.readInt());
                if (isDropped(new String(request, ISO_8859_1))) {
                    return null;
                }
                broker.getOutputStream()
                        .write(ByteBuffer.allocate(Integer.BYTES + request.length)
                                .putInt(request.length)
                                .put(request)
                                .array());
            }
        }
    }

    private boolean isDropped(String request) {
        return dropsByText.keySet().stream()
                .filter(request::contains)
                .anyMatch(text -> dropsByText.computeIfPresent(text, (same, drops) -> drops + 1) != null);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Each task ends with the exception of a closed socket.
    private void inBackground(Callable<?> task) {
        threads.submit(task);
    }
}
