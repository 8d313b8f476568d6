package dev.sluice.server.catalog;

import com.google.protobuf.ByteString;

/**
 * The RSA key that signs push tokens.
 *
 * @param name the key's id
 */
public record SigningKeyEntry(String name, ByteString pkcs8) implements Entry {
    static SigningKeyEntry read(EntryInput in) {
        return new SigningKeyEntry(in.text(), ByteString.copyFrom(in.bytes()));
    }

    @Override
    public void write(EntryOutput out) {
        out.text(name).bytes(pkcs8.toByteArray());
    }

    /** Leaves the key out. */
    @Override
    public String toString() {
        return "signing key " + name;
    }
}
