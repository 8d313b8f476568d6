package dev.sluice.server.catalog;

/**
 * A server that takes part in the service.
 *
 * @param name the {@code HOST:PORT} at which the others reach it
 * @param secret what the others show to it. It is new for each start, so it also tells a server from its predecessor.
 * @param fingerprint the SHA-256 of its certificate in hex, or empty if it serves without TLS
 */
public record ServerEntry(String name, String secret, String fingerprint) implements Entry {
    static ServerEntry read(EntryInput in) {
        return new ServerEntry(in.text(), in.text(), in.text());
    }

    @Override
    public void write(EntryOutput out) {
        out.text(name).text(secret).text(fingerprint);
    }

    /** Leaves the secret out. */
    @Override
    public String toString() {
        return "server " + name;
    }
}
