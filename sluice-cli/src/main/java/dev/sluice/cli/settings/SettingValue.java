package dev.sluice.cli.settings;

/** The text of a setting, and where it was given. */
public final class SettingValue {
    /** A shorter text is not hidden: it is unlikely to be a secret, and could match part of a word in the message. */
    private static final int SHORTEST_HIDDEN = 8;

    private final String text;
    private final String written;
    private final String place;

    /** @param written the text before its references to variables and files were filled in */
    SettingValue(String text, String written, String place) {
        this.text = text;
        this.written = written;
        this.place = place;
    }

    public String text() {
        return text;
    }

    /**
     * Makes the exception for this value. Text that came from a variable or a file may be secret, so the reference is
     * shown in its place.
     */
    public InvalidSettingException refuse(String problem) {
        return new InvalidSettingException(
                place, text.length() < SHORTEST_HIDDEN ? problem : problem.replace(text, written));
    }

    /** Refuses this value if the step throws {@link IllegalArgumentException}. */
    public void use(Runnable step) {
        try {
            step.run();
        } catch (IllegalArgumentException e) {
            throw refuse(String.valueOf(e.getMessage()));
        }
    }

    String written() {
        return written;
    }

    String place() {
        return place;
    }
}
