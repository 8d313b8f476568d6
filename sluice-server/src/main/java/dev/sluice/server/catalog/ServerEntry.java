package dev.sluice.server.catalog;

/**
 * A server of release 0.1.0, which listed itself in the catalogue. Later releases only read and remove these entries.
 *
 * @param name the {@code HOST:PORT} at which the others reached it
 * @param secret what the others showed to it
 * @param fingerprint the SHA-256 of its certificate in hex, or empty if it served without TLS
 */
public record ServerEntry(String name, String secret, String fingerprint) implements Entry {
    /** Leaves the secret out. */
    @Override
    public String toString() {
        return "server " + name;
    }
}
