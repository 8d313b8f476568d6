package dev.sluice;

import dev.sluice.internal.config.ListenerProbe;
import dev.sluice.internal.config.Logins;
import dev.sluice.internal.config.PastedProperties;
import java.util.Map;

/** The checks that a subscription makes of its Kafka properties, for a program that gives them to other clients too. */
public final class ClientProperties {
    private ClientProperties() {}

    /**
     * Checks one property by itself. A name that Kafka does not know passes, since it may be a plug-in's, unless it is a near
     * miss.
     *
     * @throws IllegalArgumentException with a message that names the property and shows no password
     */
    public static void check(String name, Object value) {
        PastedProperties.check(name, value);
    }

    /**
     * Checks each property, and that they fit together. It connects to nothing.
     *
     * @return a changeable copy in Kafka's spelling
     * @throws IllegalArgumentException as {@link #check} does
     */
    public static Map<String, Object> read(Map<String, ?> properties) {
        Map<String, Object> read = PastedProperties.normalised(properties);
        read.forEach(PastedProperties::check);
        Logins.checkTogether(read);
        return read;
    }

    /**
     * Asks the bootstrap servers whether they are Kafka, and fit {@code security.protocol}. One that does not answer passes.
     *
     * @throws SluiceException if one of them does not fit
     */
    public static void probe(Map<String, ?> properties) {
        ListenerProbe.check(properties);
    }
}
