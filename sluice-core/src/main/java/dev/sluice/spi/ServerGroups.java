package dev.sluice.spi;

import java.util.HexFormat;
import java.util.regex.Pattern;

/** Names the consumer groups of a server's subscriptions. The command must recognise them too, since it reads Kafka directly. */
public final class ServerGroups {
    private static final Pattern ANY = pattern("[^.]+", ".+");

    private ServerGroups() {}

    /** Returns the group id. The incarnation tells the subscription from earlier ones of the same name. */
    public static String name(String project, String id, int incarnation) {
        return "sluice." + project + "." + id + "." + HexFormat.of().toHexDigits(incarnation);
    }

    /** Whether a server has named this group, even if its subscription is gone. */
    public static boolean isOfServer(String group) {
        return ANY.matcher(group).matches();
    }

    /** Matches the group of every incarnation of one subscription. */
    public static Pattern ofSubscription(String project, String id) {
        return pattern(Pattern.quote(project), Pattern.quote(id));
    }

    private static Pattern pattern(String project, String id) {
        return Pattern.compile("sluice\\." + project + "\\." + id + "\\.[0-9a-f]{8}");
    }
}
