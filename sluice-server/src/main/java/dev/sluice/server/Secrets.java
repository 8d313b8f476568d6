package dev.sluice.server;

import static com.google.common.base.Preconditions.checkArgument;

import dev.sluice.Sluice;
import java.util.Map;
import java.util.regex.Pattern;

/** Refuses malformed settings that hold a password, before they reach a library that would quote them. */
final class Secrets {
    private static final String HOST = "([\\w.-]*|\\[[\\w:.%]+])(:\\d{1,5})?";
    private static final Pattern POSTGRES =
            Pattern.compile("jdbc:postgresql://(" + HOST + "(," + HOST + ")*/[^/?]*)?(\\?.*)?");

    /** PostgreSQL quotes the name of a database or a user that it does not know, and a setting's value that it refuses. */
    private static final Pattern MISPLACED = Pattern.compile(
            "^[^?]*[;&=@]|(^[^?]*\\?|&)(user=[^&]*[;=]|(?!(ssl)?password=)[^&=]*=[^&]*(password|pwd)\\s*=)",
            Pattern.CASE_INSENSITIVE);

    private Secrets() {}

    /** The library checks a login as it is given. */
    static void checkKafka(Map<String, ?> settings) {
        try {
            Sluice.withoutGroup().kafka(settings);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("kafka setting " + e.getMessage(), e);
        }
    }

    static void checkJdbc(String url) {
        checkArgument(
                !url.startsWith("jdbc:postgresql:") || isWellFormed(url),
                "dataset needs a URL such as jdbc:postgresql://HOST/DATABASE?user=NAME&password=SECRET");
    }

    private static boolean isWellFormed(String url) {
        return (!url.matches("(?s)jdbc:postgresql:/[^?].*")
                        || POSTGRES.matcher(url).matches())
                && !MISPLACED.matcher(url).find();
    }
}
