package dev.sluice.internal.history;

import static dev.sluice.internal.history.Promise.P2_KEY_ORDER;

import dev.sluice.internal.history.Sent.State;

/** P2: a key's messages go out in log order, and to one holder at a time. */
final class KeyOrder {
    private KeyOrder() {}

    static void check(Sent message, Object holder) {
        for (Sent other : message.lane) {
            if (other.state == State.OUT) {
                P2_KEY_ORDER.require(
                        other.holder == holder && other.place < message.place, "its key is out already", message);
            } else if (other.place < message.place) {
                P2_KEY_ORDER.require(!other.isOwed(), "a later message overtook it", other);
            }
        }
    }
}
