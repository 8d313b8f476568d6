package dev.sluice.server.catalog;

import com.google.protobuf.ByteString;

/**
 * The RSA key that signs push tokens.
 *
 * @param name the key's id
 */
public record SigningKeyEntry(String name, ByteString pkcs8) implements Entry {

    /** Leaves the key out. */
    @Override
    public String toString() {
        return "signing key " + name;
    }
}
