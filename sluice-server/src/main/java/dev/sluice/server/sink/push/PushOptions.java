package dev.sluice.server.sink.push;

import dev.sluice.spi.SettingException;
import java.util.Optional;

/**
 * The operator's choices for push.
 *
 * @param concurrency the most requests that one subscription has under way
 * @param issuer the {@code iss} of tokens, if it is not the server's own address
 */
public record PushOptions(int concurrency, Optional<String> issuer) {
    public static final PushOptions DEFAULT = new PushOptions(1000, Optional.empty());

    public PushOptions {
        SettingException.check(concurrency >= 1, "pushConcurrency", "must be at least 1, but is " + concurrency);
        issuer.ifPresent(url -> SettingException.check(
                url.matches("https?://[^\\s?#]*[^\\s?#/]"),
                "pushIssuer",
                "must be an http or https URL with no query and no / at its end, but is '" + url + "'"));
    }
}
