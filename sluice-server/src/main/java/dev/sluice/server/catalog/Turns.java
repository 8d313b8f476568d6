package dev.sluice.server.catalog;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Whose turn it is to write. Thread-safe.
 *
 * <p>A server that wants the turn asks all others, and each answers once it is neither writing nor waiting with an earlier
 * ticket (Ricart and Agrawala's rule). The turn is kept until somebody asks, so a server that is alone never asks. This only
 * keeps servers from failing each other's writes. What makes a write safe is that Kafka fences the previous writer.
 */
final class Turns {
    /** A ticket is a count, and then random bits that break ties. */
    private static final int TIE_BITS = 20;

    private enum State {
        IDLE,
        WAITING,
        WRITING
    }

    private final List<CompletableFuture<Void>> owed = new ArrayList<>();
    private State state = State.IDLE;
    private boolean held;
    private long ticket;
    private long highest;

    /** Returns the ticket to ask the others with, or nothing if the turn is still this server's. */
    synchronized OptionalLong begin() {
        if (held) {
            state = State.WRITING;
            return OptionalLong.empty();
        }
        state = State.WAITING;
        ticket = (((highest >> TIE_BITS) + 1) << TIE_BITS)
                | ThreadLocalRandom.current().nextInt(1 << TIE_BITS);
        highest = ticket;
        return OptionalLong.of(ticket);
    }

    /** The others have answered. */
    synchronized void granted() {
        state = State.WRITING;
        held = true;
    }

    /** Another server has written, or may have. */
    synchronized void lost() {
        held = false;
    }

    synchronized void end() {
        state = State.IDLE;
        held &= owed.isEmpty();
        owed.forEach(answer -> answer.complete(null));
        owed.clear();
    }

    /** Completes when the server with this ticket may go ahead. */
    synchronized CompletableFuture<Void> yieldTo(long theirs) {
        highest = Math.max(highest, theirs);
        CompletableFuture<Void> answer = new CompletableFuture<>();
        if (state == State.WRITING || (state == State.WAITING && ticket < theirs)) {
            owed.add(answer);
        } else {
            held = false;
            answer.complete(null);
        }
        return answer;
    }
}
