package dev.sluice.cli.settings;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.stream.IntStream;

/** Says that a key is unknown, and which one may have been meant. */
public final class KeySuggestions {
    private static final int MOST_LISTED = 30;

    private KeySuggestions() {}

    public static String unknown(String key, Collection<String> known) {
        String typed = key.toLowerCase(Locale.ROOT);
        var nearest = known.stream()
                .sorted()
                .min(Comparator.comparingInt(name -> edits(typed, name)))
                .filter(name -> edits(typed, name) <= Math.max(2, name.length() / 3));
        if (nearest.isPresent()) {
            return "unknown key '" + key + "'. Did you mean '" + nearest.get() + "'?";
        }
        // A secret can end up as a key, as in {secret:NO-SPACE}. Tokens have 16 characters or more.
        String quoted = key.matches("[\\w.-]{1,15}|[a-z]+(\\.[a-z]+)+") ? " '" + key + "'" : "";
        return "unknown key" + quoted
                + (known.size() > MOST_LISTED ? "" : ". The keys here are " + String.join(", ", known));
    }

    /** The Levenshtein distance. */
    private static int edits(String from, String to) {
        int[] row = IntStream.rangeClosed(0, to.length()).toArray();
        for (int i = 0; i < from.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 0; j < to.length(); j++) {
                int replaced = diagonal + (from.charAt(i) == to.charAt(j) ? 0 : 1);
                diagonal = row[j + 1];
                row[j + 1] = Math.min(replaced, Math.min(row[j], row[j + 1]) + 1);
            }
        }
        return row[to.length()];
    }
}
