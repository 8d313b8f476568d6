package dev.sluice.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.sql.SQLException;
import java.util.List;

/** A throwaway PostgreSQL on loopback. */
record Postgres(Process process, String url) {
    static Postgres start() throws IOException {
        int port;
        try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        Process process = new ProcessBuilder("../scripts/postgres", "" + port)
                .redirectErrorStream(true)
                .start();
        String url = process.inputReader(UTF_8).readLine();
        assertThat(url).startsWith("jdbc:");
        return new Postgres(process, url);
    }

    List<String> sql(String sql) throws SQLException {
        return Sql.run(url, "SET TimeZone = 'UTC'", sql);
    }

    void stop() throws IOException, InterruptedException {
        process.getOutputStream().close();
        process.waitFor();
    }
}
