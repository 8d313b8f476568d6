package dev.sluice.bench.soak;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TcpProxyTest {
    private static final int TIMEOUT_MILLIS = 30_000;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCutHoldsBytesUntilTheyArriveLateOrTheConnectionIsReset(boolean reset) throws IOException {
        try (var target = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                var proxy = new TcpProxy(0, target.getLocalPort());
                var caller = new Socket(InetAddress.getLoopbackAddress(), proxy.port());
                var callee = target.accept()) {
            callee.getOutputStream().write(1);
            assertThat(read(caller, TIMEOUT_MILLIS)).isEqualTo(1);

            proxy.cut();
            caller.getOutputStream().write(2);
            assertThatThrownBy(() -> read(callee, 200)).isInstanceOf(SocketTimeoutException.class);

            proxy.restore(reset);
            assertThat(read(callee, TIMEOUT_MILLIS)).isEqualTo(reset ? -1 : 2);
        }
    }

    private static int read(Socket socket, int timeoutMillis) throws IOException {
        socket.setSoTimeout(timeoutMillis);
        return socket.getInputStream().read();
    }
}
