package dev.sluice.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/** A self-signed certificate for 127.0.0.1, as PEM. It is made once for all tests. */
record Certificate(String chain, String key) {
    private static Certificate made;

    static synchronized Certificate forLoopback(Path scratch) throws Exception {
        if (made == null) {
            Path store = scratch.resolve("made.p12");
            List<String> command = new ArrayList<>();
            command.add(
                    Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
            command.addAll(Run.words("-genkeypair -alias own -keyalg EC -dname CN=test -ext san=ip:127.0.0.1"
                    + " -storepass unused -keystore '" + store + "'"));
            assertThat(new ProcessBuilder(command).start().waitFor()).isZero();
            char[] password = "unused".toCharArray();
            KeyStore keys = KeyStore.getInstance(store.toFile(), password);
            made = new Certificate(
                    pem("CERTIFICATE", keys.getCertificate("own").getEncoded()),
                    pem("PRIVATE KEY", keys.getKey("own", password).getEncoded()));
        }
        return made;
    }

    /** Writes chain.pem and key.pem. */
    void writeTo(Path folder) throws Exception {
        Files.createDirectories(folder);
        Files.writeString(folder.resolve("chain.pem"), chain);
        Files.writeString(folder.resolve("key.pem"), key);
    }

    private static String pem(String label, byte[] content) {
        return "-----BEGIN %s-----\n%s\n-----END %1$s-----\n"
                .formatted(label, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content));
    }
}
