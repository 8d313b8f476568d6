package dev.sluice.server.monitor;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.server.api.ResourceName;
import java.io.ByteArrayOutputStream;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Pattern;

/** Turns a group id, which may be any text, into a name that is safe in a path, and back. */
record GroupNames(String homeProject) {
    private static final String COLLECTION = "groups";
    private static final Pattern ANY = Pattern.compile("projects/[^/]+/" + COLLECTION + "/.*", Pattern.DOTALL);
    private static final Pattern PLAIN = Pattern.compile("[A-Za-z0-9._-]");
    private static final Pattern PIECE = Pattern.compile("~([0-9A-F]{2})|.");
    private static final HexFormat HEX = HexFormat.of().withUpperCase();

    static boolean isOfGroup(String name) {
        return ANY.matcher(name).matches();
    }

    String name(String group) {
        StringBuilder name = new StringBuilder(prefix());
        for (byte each : group.getBytes(UTF_8)) {
            String character = String.valueOf((char) each);
            name.append(PLAIN.matcher(character).matches() ? character : "~" + HEX.toHexDigits(each));
        }
        return name.toString();
    }

    /** Empty unless {@link #name} gives exactly this name. Servers divide their work by name, so a group must have only one. */
    Optional<String> group(String name) {
        if (!name.startsWith(prefix())) {
            return Optional.empty();
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        PIECE.matcher(name.substring(prefix().length()))
                .results()
                .forEach(piece -> bytes.write(
                        piece.group(1) == null ? piece.group().charAt(0) : HexFormat.fromHexDigits(piece.group(1))));
        return Optional.of(bytes.toString(UTF_8))
                .filter(group -> !group.isEmpty() && name(group).equals(name));
    }

    private String prefix() {
        return ResourceName.prefix(homeProject, COLLECTION);
    }
}
