package dev.sluice.server.transport;

import static com.google.common.base.Preconditions.checkArgument;

import com.linecorp.armeria.common.TlsKeyPair;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.Signature;
import java.security.cert.X509Certificate;
import java.util.List;

/** The server's certificate and its key. No message shows what the key's file holds. */
public final class Tls {
    private final TlsKeyPair pair;

    private Tls(TlsKeyPair pair) {
        this.pair = pair;
    }

    public static Tls read(Path certificateChain, Path privateKey) {
        for (Path file : List.of(certificateChain, privateKey)) {
            checkArgument(Files.isReadable(file) && !Files.isDirectory(file), "tls cannot read the file %s", file);
        }
        TlsKeyPair pair;
        try {
            pair = TlsKeyPair.of(privateKey.toFile(), certificateChain.toFile());
        } catch (Exception unreadable) {
            throw new IllegalArgumentException("tls needs a certificate chain in " + certificateChain
                    + " and an unencrypted private key in " + privateKey + ", both as PEM");
        }
        checkArgument(
                matches(pair), "tls key %s is not that of the first certificate in %s", privateKey, certificateChain);
        return new Tls(pair);
    }

    /** The server's own certificate is the first. */
    public List<X509Certificate> certificateChain() {
        return pair.certificateChain();
    }

    TlsKeyPair pair() {
        return pair;
    }

    /** With another certificate's key the server would start, and then fail every handshake. */
    private static boolean matches(TlsKeyPair pair) {
        String algorithm = pair.privateKey().getAlgorithm();
        try {
            Signature signature = Signature.getInstance(
                    algorithm.startsWith("Ed")
                            ? algorithm
                            : algorithm.startsWith("EC") ? "SHA256withECDSA" : "SHA256withRSA");
            signature.initSign(pair.privateKey());
            byte[] signed = signature.sign();
            signature.initVerify(pair.certificateChain().get(0).getPublicKey());
            return signature.verify(signed);
        } catch (GeneralSecurityException otherKind) {
            return false;
        }
    }
}
