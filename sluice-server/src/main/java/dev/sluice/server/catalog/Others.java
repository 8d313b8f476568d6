package dev.sluice.server.catalog;

/** The other servers, as the catalogue's writer needs them. Both calls block. */
public interface Others {
    /** Returns once none that still answers is writing. */
    void askForTurn(long ticket);

    /** Returns once none takes calls without showing all that lies before this offset. */
    void announce(long offset);
}
