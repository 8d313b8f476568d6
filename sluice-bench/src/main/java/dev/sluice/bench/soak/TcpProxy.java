package dev.sluice.bench.soak;

import com.google.common.util.concurrent.Uninterruptibles;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.kafka.common.utils.Utils;

/**
 * Passes connections from one loopback port to another, and can be cut. A cut is silent, as when a network drops packets:
 * connections are still taken, but nothing gets through. Thread-safe.
 */
final class TcpProxy implements Closeable {
    private final ServerSocket listener;
    private final int target;
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private volatile CountDownLatch restored = new CountDownLatch(0);

    /** @param port 0 picks a free one */
    TcpProxy(int port, int target) throws IOException {
        listener = new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
        this.target = target;
        threads.execute(this::accept);
    }

    int port() {
        return listener.getLocalPort();
    }

    void cut() {
        restored = new CountDownLatch(1);
    }

    /** @param reset whether the open connections end, with what was held. Otherwise that arrives late */
    void restore(boolean reset) {
        if (reset) {
            sockets.forEach(this::disconnect);
        }
        restored.countDown();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        restore(true);
        threads.shutdown();
    }

    private void accept() {
        while (!listener.isClosed()) {
            try {
                connect(listener.accept());
            } catch (IOException e) {
                // The target is down, or the proxy has closed.
            }
        }
    }

    private void connect(Socket caller) throws IOException {
        var callee = new Socket();
        try {
            for (Socket socket : List.of(caller, callee)) {
                sockets.add(socket);
                socket.setTcpNoDelay(true);
            }
            callee.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), target));
        } catch (IOException e) {
            disconnect(caller);
            disconnect(callee);
            throw e;
        }
        threads.execute(() -> copy(caller, callee));
        threads.execute(() -> copy(callee, caller));
    }

    private void copy(Socket from, Socket to) {
        byte[] buffer = new byte[16 << 10];
        try {
            while (true) {
                int length = from.getInputStream().read(buffer);
                Uninterruptibles.awaitUninterruptibly(restored);
                if (length < 0) {
                    break;
                }
                to.getOutputStream().write(buffer, 0, length);
            }
        } catch (IOException e) {
            // One end has gone, and the other learns of it below.
        }
        disconnect(from);
        disconnect(to);
    }

    private void disconnect(Socket socket) {
        sockets.remove(socket);
        Utils.closeQuietly(socket, "socket");
    }
}
