package dev.sluice.internal.history;

import static dev.sluice.internal.history.Promise.P3_ACKS_LAST;

/** P3: a message whose ack counted does not come again, unless a fault has put that ack in doubt. */
final class AcksLast {
    private AcksLast() {}

    static void check(Sent delivered) {
        P3_ACKS_LAST.require(delivered.state != Sent.State.SETTLED, "it came again", delivered);
    }
}
