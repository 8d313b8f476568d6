package dev.sluice.server.access;

import dev.sluice.spi.SettingException;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Whom a token stands for.
 *
 * @param members every way in which a binding may name it
 */
public record Principal(String name, Set<String> members) {
    private static final Set<String> EVERYONE = Set.of("allUsers", "allAuthenticatedUsers");
    private static final String ID = "[A-Za-z0-9][A-Za-z0-9._%+@-]{0,253}";
    private static final Pattern NAME = Pattern.compile("(user|serviceAccount|group):" + ID);
    private static final Pattern DOMAIN = Pattern.compile("domain:" + ID);

    /** The message leaves the text out, since it may be a secret that was given in the wrong place. */
    static Principal named(String text) {
        String name = text.contains(":") ? text : "user:" + text;
        SettingException.check(
                NAME.matcher(name).matches(),
                "principal",
                "must be NAME, user:NAME, serviceAccount:NAME or group:NAME, with letters, digits and ._%+@- in"
                        + " the name");
        Set<String> members = new HashSet<>(EVERYONE);
        members.add(name);
        if (name.contains("@") && !name.startsWith("serviceAccount:")) {
            members.add("domain:" + name.substring(name.lastIndexOf('@') + 1));
        }
        return new Principal(name, Set.copyOf(members));
    }

    /** Whether a binding may hold it. */
    static boolean isMember(String text) {
        return EVERYONE.contains(text)
                || NAME.matcher(text).matches()
                || DOMAIN.matcher(text).matches();
    }
}
