package dev.sluice.server.catalog;

/** One immutable row of the catalogue. */
public interface Entry {
    /** Unique among the entries of its kind. */
    String name();
}
