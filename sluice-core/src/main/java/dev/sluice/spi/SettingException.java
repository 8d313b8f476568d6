package dev.sluice.spi;

import org.jspecify.annotations.Nullable;

/** Refuses a setting, and says which one, so that a caller can tell the user where it was given. */
public final class SettingException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;

    /** The setting's name, as the message spells it. */
    public final String setting;

    public SettingException(String setting, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.setting = setting;
    }

    /** Throws unless the condition holds. The message is the setting's name, followed by the problem. */
    public static void check(boolean holds, String setting, String problem) {
        if (!holds) {
            throw new SettingException(setting, setting + " " + problem, null);
        }
    }
}
