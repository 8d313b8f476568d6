package dev.sluice.cli.settings;

/** The text of a setting, and where it was given. */
public final class Value {
    /** Shorter texts are no secrets, and would be found inside the words of a message. */
    private static final int SHORTEST_HIDDEN = 8;

    private final String text;
    private final String written;
    private final String place;

    /** @param written the text before its references to variables and files were filled in */
    Value(String text, String written, String place) {
        this.text = text;
        this.written = written;
        this.place = place;
    }

    public String text() {
        return text;
    }

    /** Whatever a reference brought in is shown as that reference. */
    public BadSetting refuse(String problem) {
        return new BadSetting(place, text.length() < SHORTEST_HIDDEN ? problem : problem.replace(text, written));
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
