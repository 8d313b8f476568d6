package dev.sluice.server.peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import java.util.List;
import java.util.Optional;

/**
 * The servers that the catalogue lists. A name belongs to the server whose address hashes highest with it, so all servers
 * agree without asking, and only a newcomer's or a leaver's own share moves.
 *
 * @param self this server's address, or empty while it is not listed
 */
record Roster(Optional<String> self, List<Link> others) {
    static final Roster EMPTY = new Roster(Optional.empty(), List.of());

    /** Empty if it is this server's, or nobody's. */
    Optional<Link> ownerElsewhere(String name) {
        if (others.isEmpty()) {
            return Optional.empty();
        }
        long best = self.map(address -> claim(address, name)).orElse(Long.MIN_VALUE);
        Link owner = null;
        for (Link other : others) {
            long claim = claim(other.server().name(), name);
            if (claim > best && !other.isGone()) {
                best = claim;
                owner = other;
            }
        }
        return Optional.ofNullable(owner);
    }

    /** Whether a name of this server's goes to the newcomer. */
    boolean losesTo(String newcomer, String name) {
        return self.filter(address -> claim(newcomer, name) > claim(address, name))
                .isPresent();
    }

    /** Servers of different releases must agree on this. */
    static long claim(String address, String name) {
        return Hashing.farmHashFingerprint64()
                .hashString(address + " " + name, UTF_8)
                .asLong();
    }
}
