package dev.sluice.server.monitor;

import static dev.sluice.server.api.ApiException.invalid;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Preconditions;
import com.google.common.base.Splitter;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Page tokens, each of which holds the text that says where its list goes on. */
final class PageTokens {
    private PageTokens() {}

    static String write(String text) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(text.getBytes(UTF_8));
    }

    /** Empty for the first page. The parser refuses a text with an {@link IllegalArgumentException}. */
    static <T> Optional<T> read(String token, Function<String, T> parser) {
        try {
            return token.isEmpty()
                    ? Optional.empty()
                    : Optional.of(parser.apply(new String(Base64.getUrlDecoder().decode(token), UTF_8)));
        } catch (IllegalArgumentException e) {
            throw invalid("page_token", "is not one that this call returned");
        }
    }

    /** Splits a text into this many fields, of which only the last may hold a space. */
    static List<String> fields(String text, int count) {
        List<String> fields = Splitter.on(' ').limit(count).splitToList(text);
        Preconditions.checkArgument(fields.size() == count);
        return fields;
    }
}
