package dev.sluice.cli.settings;

/** A refused setting. It has no cause, because a library's own message may quote a secret. */
public final class InvalidSettingException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /**
     * @param place where the setting was given, such as a file and line; empty for a flag, since the problem names it
     */
    InvalidSettingException(String place, String problem) {
        super(place.isEmpty() ? problem : place + ": " + problem.replaceAll("(?<![\\w-])--(?=[a-z])", ""));
    }
}
