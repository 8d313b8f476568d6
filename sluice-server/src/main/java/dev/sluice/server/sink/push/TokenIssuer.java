package dev.sluice.server.sink.push;

import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Change;
import dev.sluice.server.catalog.Kind;
import dev.sluice.server.catalog.SigningKeyEntry;
import java.time.Clock;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Sluice as an OpenID Connect issuer. Its key is made on first need and kept in the catalogue. Thread-safe, and blocks. */
public final class TokenIssuer {
    private final Catalog catalog;
    private final Clock clock;
    private final CompletableFuture<String> url = new CompletableFuture<>();

    public TokenIssuer(Catalog catalog, Optional<String> url, Clock clock) {
        this.catalog = catalog;
        this.clock = clock;
        url.ifPresent(this.url::complete);
    }

    /** The server's own address is the issuer's, unless the operator gave another. */
    public void servedAt(String ownUrl) {
        url.complete(ownUrl);
    }

    String url() {
        return url.join();
    }

    Supplier<String> bearer(String email, String audience) {
        return new Bearer(key(), new Bearer.Claims(url(), email, audience), clock);
    }

    SigningKey key() {
        return new SigningKey(stored().orElseGet(this::create));
    }

    private Optional<SigningKeyEntry> stored() {
        return catalog.all(Kind.SIGNING_KEY).findFirst();
    }

    private SigningKeyEntry create() {
        SigningKeyEntry made = SigningKey.generate();
        return catalog.exclusively(() -> stored().orElseGet(() -> {
            catalog.commit(new Change().put(made));
            return made;
        }));
    }
}
