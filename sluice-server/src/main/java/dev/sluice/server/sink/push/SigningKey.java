package dev.sluice.server.sink.push;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.google.protobuf.ByteString;
import dev.sluice.server.catalog.SigningKeyEntry;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.security.interfaces.RSAPrivateCrtKey;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.UUID;

/** An RSA key that signs JSON Web Tokens. Thread-safe. */
final class SigningKey {
    static final String ALGORITHM = "RS256";
    private static final int BITS = 2048;

    private final String id;
    private final RSAPrivateCrtKey key;

    SigningKey(SigningKeyEntry stored) {
        id = stored.name();
        try {
            key = (RSAPrivateCrtKey) KeyFactory.getInstance("RSA")
                    .generatePrivate(new PKCS8EncodedKeySpec(stored.pkcs8().toByteArray()));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Cannot read the " + stored, e);
        }
    }

    static SigningKeyEntry generate() {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
            generator.initialize(BITS);
            return new SigningKeyEntry(
                    UUID.randomUUID().toString(),
                    ByteString.copyFrom(generator.generateKeyPair().getPrivate().getEncoded()));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Cannot make an RSA key", e);
        }
    }

    String sign(JsonNode claims) {
        JsonNode header = JsonNodeFactory.instance
                .objectNode()
                .put("alg", ALGORITHM)
                .put("kid", id)
                .put("typ", "JWT");
        String signed = base64(header) + "." + base64(claims);
        try {
            Signature signature = Signature.getInstance("SHA256withRSA");
            signature.initSign(key);
            signature.update(signed.getBytes(UTF_8));
            return signed + "." + base64(signature.sign());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Cannot sign a token", e);
        }
    }

    /** The public half, as a JSON Web Key. */
    JsonNode toPublicJwk() {
        return JsonNodeFactory.instance
                .objectNode()
                .put("kty", "RSA")
                .put("use", "sig")
                .put("alg", ALGORITHM)
                .put("kid", id)
                .put("n", base64(key.getModulus()))
                .put("e", base64(key.getPublicExponent()));
    }

    /** With no sign byte. */
    private static String base64(BigInteger number) {
        byte[] bytes = number.toByteArray();
        return base64(Arrays.copyOfRange(bytes, bytes[0] == 0 ? 1 : 0, bytes.length));
    }

    private static String base64(JsonNode json) {
        return base64(json.toString().getBytes(UTF_8));
    }

    private static String base64(byte[] bytes) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }
}
