package dev.sluice.cli.settings;

/** A refused setting. It has no cause, because a library's own message may quote a secret. */
public final class BadSetting extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** @param place such as a file and its line; empty for a flag, which the problem names */
    BadSetting(String place, String problem) {
        super(place.isEmpty() ? problem : place + ": " + problem.replaceAll("(?<![\\w-])--(?=[a-z])", ""));
    }
}
