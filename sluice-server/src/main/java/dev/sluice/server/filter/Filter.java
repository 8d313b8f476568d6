package dev.sluice.server.filter;

import java.util.Map;

/** A test of a message's attributes. */
@FunctionalInterface
public interface Filter {
    /** What an empty filter parses to. */
    Filter ALL = attributes -> true;

    boolean matches(Map<String, String> attributes);

    /**
     * Reads a filter as a subscription has it.
     *
     * @throws IllegalArgumentException saying what was expected at which character
     */
    static Filter parse(String text) {
        return text.isBlank() ? ALL : new FilterParser(new FilterText(text)).whole();
    }
}
