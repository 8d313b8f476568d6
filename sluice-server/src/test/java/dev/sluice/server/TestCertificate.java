package dev.sluice.server;

import java.io.IOException;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** A new self-signed certificate for localhost and 127.0.0.1, as PEM files. */
record TestCertificate(Path chain, Path key, Certificate certificate, List<TrustManager> trust) {
    private static final String PASSWORD = "password";

    static TestCertificate makeIn(Path folder) throws Exception {
        Path store = Files.createTempDirectory(folder, "tls").resolve("store.p12");
        List<String> command = new ArrayList<>(List.of(Programs.ofJdk("keytool"), "-keystore", store.toString()));
        command.addAll(List.of(("-genkeypair -alias own -keyalg EC -dname CN=localhost -validity 2 -startdate -1d"
                        + " -ext SAN=dns:localhost,ip:127.0.0.1 -storepass " + PASSWORD)
                .split(" ")));
        Programs.run(new ProcessBuilder(command), folder);
        return read(store);
    }

    /** From the key store that lies beside the PEM files. */
    static TestCertificate read(Path store) throws Exception {
        KeyStore keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(keys);
        Certificate certificate = keys.getCertificate("own");
        return new TestCertificate(
                pem(store.resolveSibling("chain.pem"), "CERTIFICATE", certificate.getEncoded()),
                pem(
                        store.resolveSibling("key.pem"),
                        "PRIVATE KEY",
                        keys.getKey("own", PASSWORD.toCharArray()).getEncoded()),
                certificate,
                List.of(trust.getTrustManagers()));
    }

    static Path pem(Path file, String label, byte[] content) throws IOException {
        return Files.writeString(
                file,
                "-----BEGIN %s-----%n%s%n-----END %s-----%n"
                        .formatted(label, Base64.getMimeEncoder().encodeToString(content), label));
    }

    TrustManager[] trustManagers() {
        return trust.toArray(TrustManager[]::new);
    }

    HttpClient httpClient() throws GeneralSecurityException {
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(null, trustManagers(), null);
        return HttpClient.newBuilder()
                .sslContext(tls)
                .version(HttpClient.Version.HTTP_1_1)
                .build();
    }
}
