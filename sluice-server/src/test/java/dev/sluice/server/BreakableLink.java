package dev.sluice.server;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Passes connections on to a local port, and can break those that are open. */
final class BreakableLink implements AutoCloseable {
    private final InetAddress loopback = InetAddress.getAllByName("127.0.0.1")[0];
    private final ServerSocket listener = new ServerSocket(0, 50, loopback);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Queue<Socket> open = new ConcurrentLinkedQueue<>();

    BreakableLink() throws IOException {}

    String address() {
        return "127.0.0.1:" + listener.getLocalPort();
    }

    void passTo(int port) {
        inBackground(() -> {
            while (true) {
                Socket client = listener.accept();
                Socket server = new Socket(loopback, port);
                copy(client, server);
                copy(server, client);
            }
        });
    }

    void breakConnections() throws IOException {
        for (Socket socket = open.poll(); socket != null; socket = open.poll()) {
            socket.close();
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        breakConnections();
        threads.shutdown();
    }

    private void copy(Socket from, Socket to) {
        open.add(from);
        inBackground(() -> from.getInputStream().transferTo(to.getOutputStream()));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Each task ends with the exception of a closed socket.
    private void inBackground(Callable<?> task) {
        threads.submit(task);
    }
}
