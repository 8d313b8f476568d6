package dev.sluice.cli.admin;

import dev.sluice.cli.terminal.CommandFailure;
import dev.sluice.cli.terminal.TextFile;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** A server's address, the certificate authorities to trust for it, and the token to send to it. */
final class ServerEndpoint {
    private static final Pattern ADDRESS = Pattern.compile("(?:(https?)://)?([^/@?#]+)/?");
    private static final Pattern LOOPBACK = Pattern.compile("(localhost|127(\\.\\d+){3}|\\[::1])(:\\d+)?");

    private final String scheme;
    private final String authority;
    private final Optional<String> token;
    private final Optional<SSLSocketFactory> trust;

    ServerEndpoint(String address, Optional<String> token, Optional<Path> caFile) {
        Matcher parts = ADDRESS.matcher(address);
        if (!parts.matches()) {
            throw badAddress();
        }
        if (!token.orElse("-").matches("[!-~]+")) {
            throw new CommandFailure("The token must be one line of ASCII with no spaces");
        }
        authority = parts.group(2);
        // A token leaves this machine unencrypted only if the user has asked for http://.
        boolean needsTls = caFile.isPresent()
                || (token.isPresent() && !LOOPBACK.matcher(authority).matches());
        scheme = parts.group(1) != null ? parts.group(1) : needsTls ? "https" : "http";
        this.token = token;
        trust = caFile.map(ServerEndpoint::trusting);
    }

    boolean hasToken() {
        return token.isPresent();
    }

    /** Returns a connection that is set up but not yet connected. */
    HttpURLConnection open(String path, @Nullable String query) throws IOException {
        HttpURLConnection connection;
        try {
            URI uri = new URI(scheme, authority, path, query, null).parseServerAuthority();
            connection = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
        } catch (URISyntaxException e) {
            throw badAddress();
        }
        connection.setInstanceFollowRedirects(false);
        token.ifPresent(secret -> connection.setRequestProperty("Authorization", "Bearer " + secret));
        if (connection instanceof HttpsURLConnection secure) {
            trust.ifPresent(secure::setSSLSocketFactory);
        }
        return connection;
    }

    @Override
    public String toString() {
        return scheme + "://" + authority;
    }

    private static CommandFailure badAddress() {
        return new CommandFailure("--server must be HOST:PORT, https://HOST:PORT or http://HOST:PORT");
    }

    private static SSLSocketFactory trusting(Path caFile) {
        var pem = new ByteArrayInputStream(TextFile.read(caFile).getBytes(StandardCharsets.UTF_8));
        try {
            KeyStore authorities = KeyStore.getInstance(KeyStore.getDefaultType());
            authorities.load(null, null);
            for (Certificate certificate :
                    CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                authorities.setCertificateEntry("ca-" + authorities.size(), certificate);
            }
            if (authorities.size() == 0) {
                throw new CertificateException("The file is empty");
            }
            var managers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            managers.init(authorities);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, managers.getTrustManagers(), null);
            return context.getSocketFactory();
        } catch (GeneralSecurityException | IOException e) {
            throw new CommandFailure(caFile + " must hold certificates as PEM", e);
        }
    }
}
