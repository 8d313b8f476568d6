package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P6_DOUBT_MEANS_REDELIVERY;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.checkpoint.AckLedger;
import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.engine.KeyHash;
import dev.sluice.internal.history.NothingLost;
import dev.sluice.internal.history.Sent;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;

/** P6: however little of a commit a successor can read, that little still holds every message that is owed. */
final class DoubtMeansRedelivery {
    private DoubtMeansRedelivery() {}

    static void check(World world, Log log, Checkpoint taken, OffsetAndMetadata commit) {
        if (world.sabotage == Sabotage.ALL_KEYS_SHARE_A_LANE) {
            return;
        }
        NothingLost.check(missingFrom(taken.ledger(), log));
        Checkpoint read = world.spills.decode(commit);
        for (AckLedger ledger : List.of(AckLedger.at(commit.offset()), read == null ? taken.ledger() : read.ledger())) {
            List<Sent> missing = missingFrom(ledger, log);
            P6_DOUBT_MEANS_REDELIVERY.require(missing.isEmpty(), "a successor would pass over", missing);
        }
    }

    /** A ledger cannot know of a rewritten offset until a reader meets it. The end of the run checks those. */
    private static List<Sent> missingFrom(AckLedger ledger, Log log) {
        List<Sent> missing = new ArrayList<>();
        for (Log.Message message : log.everPublished) {
            Sent sent = message.sent;
            if (sent != null && sent.isOwed() && !message.rewritten && !holds(ledger, sent)) {
                missing.add(sent);
            }
        }
        return missing;
    }

    private static boolean holds(AckLedger ledger, Sent sent) {
        if (sent.offset >= ledger.frontier() || ledger.unacked().contains(sent.offset)) {
            return true;
        }
        long hash = sent.key == null ? KeyHash.ofOffset(sent.offset) : KeyHash.of(sent.key.getBytes(UTF_8));
        return ledger.parked().stream()
                .anyMatch(key -> key.hash() == hash && key.from() <= sent.offset && sent.offset <= key.last());
    }
}
