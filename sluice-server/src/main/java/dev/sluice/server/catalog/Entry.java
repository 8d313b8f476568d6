package dev.sluice.server.catalog;

/** One immutable row of the catalogue. */
public interface Entry {
    /** Unique among the entries of its kind. */
    String name();

    /** Writes what this entry's {@link Kind} reads. */
    void write(EntryOutput out);
}
