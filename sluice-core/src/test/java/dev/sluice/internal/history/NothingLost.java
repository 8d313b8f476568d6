package dev.sluice.internal.history;

import static dev.sluice.internal.history.Promise.P1_NOTHING_LOST;

import java.util.List;

/** P1: a subscription that says it is done with a message has settled it, unless Kafka removed it first. */
public final class NothingLost {
    private NothingLost() {}

    public static void check(List<Sent> saidToBeDone) {
        for (Sent message : saidToBeDone) {
            P1_NOTHING_LOST.require(!message.isOwed(), "it left without being settled", message);
        }
    }
}
