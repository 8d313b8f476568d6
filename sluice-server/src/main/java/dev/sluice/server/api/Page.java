package dev.sluice.server.api;

import static dev.sluice.server.api.ApiException.invalid;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.function.Function;
import java.util.function.ToIntFunction;

/** One page of a list. The token holds the last name given, so that changes between pages skip and repeat nothing. */
public record Page<T>(List<T> items, String nextToken) {
    private static final int DEFAULT_SIZE = 100;
    private static final int LARGEST_SIZE = 1000;

    /** Clients refuse a response of over 4 MiB by default. */
    private static final int MAX_BYTES = 2 << 20;

    public static <T> Page<T> of(NavigableMap<String, T> byName, int size, String token, ToIntFunction<T> bytesOf) {
        if (size < 0) {
            throw invalid("page_size", "must not be negative, but is " + size);
        }
        int limit = size == 0 ? DEFAULT_SIZE : Math.min(size, LARGEST_SIZE);
        String after = token.isEmpty() ? "" : nameIn(token);
        List<T> items = new ArrayList<>();
        long bytes = 0;
        // The map may be a range of a larger one, which would refuse to give a tail from outside it.
        for (Map.Entry<String, T> entry = byName.higherEntry(after); entry != null; entry = byName.higherEntry(after)) {
            bytes += bytesOf.applyAsInt(entry.getValue());
            if (items.size() == limit || (bytes > MAX_BYTES && !items.isEmpty())) {
                return new Page<>(items, tokenFor(after));
            }
            items.add(entry.getValue());
            after = entry.getKey();
        }
        return new Page<>(items, "");
    }

    public <R> List<R> map(Function<T, R> view) {
        return items.stream().map(view).toList();
    }

    private static String tokenFor(String name) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(name.getBytes(UTF_8));
    }

    private static String nameIn(String token) {
        String name;
        try {
            name = new String(Base64.getUrlDecoder().decode(token), UTF_8);
        } catch (IllegalArgumentException notBase64) {
            name = "";
        }
        if (!name.startsWith("projects/")) {
            throw invalid("page_token", "is not one that a list call returned");
        }
        return name;
    }
}
