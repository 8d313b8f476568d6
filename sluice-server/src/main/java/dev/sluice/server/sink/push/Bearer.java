package dev.sluice.server.sink.push;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.time.Clock;
import java.time.Duration;
import java.util.function.Supplier;

/** Gives one subscription's Authorization header. A token is used again for the first half of its life. For one thread. */
final class Bearer implements Supplier<String> {
    private static final long LIFE_SECONDS = Duration.ofHours(1).toSeconds();

    private final SigningKey key;
    private final Claims claims;
    private final Clock clock;
    private String header = "";
    private long issuedAt;

    record Claims(String issuer, String email, String audience) {}

    Bearer(SigningKey key, Claims claims, Clock clock) {
        this.key = key;
        this.claims = claims;
        this.clock = clock;
    }

    @Override
    public String get() {
        long now = clock.instant().getEpochSecond();
        if (header.isEmpty() || now < issuedAt || now - issuedAt >= LIFE_SECONDS / 2) {
            issuedAt = now;
            header = "Bearer "
                    + key.sign(JsonNodeFactory.instance
                            .objectNode()
                            .put("iss", claims.issuer())
                            .put("aud", claims.audience())
                            .put("sub", claims.email())
                            .put("azp", claims.email())
                            .put("email", claims.email())
                            .put("email_verified", true)
                            .put("iat", now)
                            .put("exp", now + LIFE_SECONDS));
        }
        return header;
    }
}
