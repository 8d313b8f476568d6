package dev.sluice;

import dev.sluice.internal.config.ListenerProbe;
import dev.sluice.internal.config.PropertyParser;
import dev.sluice.internal.config.SecurityConfigValidator;
import java.util.Map;

/** Checks Kafka client properties as a subscription does, for a program that gives them to its own clients too. */
public final class ClientProperties {
    private ClientProperties() {}

    /**
     * Checks one property by itself. An unknown name is accepted, since it may belong to a plug-in, unless it looks
     * like a misspelling of a known one.
     *
     * @throws IllegalArgumentException with a message that names the property and shows no password
     */
    public static void check(String name, Object value) {
        PropertyParser.check(name, value);
    }

    /**
     * Checks each property, and that the properties agree with each other. It connects to nothing.
     *
     * @return a mutable copy, with the names spelled as Kafka spells them
     * @throws IllegalArgumentException as {@link #check} does
     */
    public static Map<String, Object> read(Map<String, ?> properties) {
        Map<String, Object> read = PropertyParser.parse(properties);
        read.forEach(PropertyParser::check);
        SecurityConfigValidator.validate(read);
        return read;
    }

    /**
     * Checks that the bootstrap servers are Kafka brokers whose listeners match {@code security.protocol}. A server
     * that does not answer is accepted.
     *
     * @throws SluiceException if a server is not Kafka, or uses another protocol
     */
    public static void probe(Map<String, ?> properties) {
        ListenerProbe.check(properties);
    }
}
