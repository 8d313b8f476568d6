package dev.sluice.internal.checkpoint;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Says what a partition's messages are waiting for. Times are milliseconds since the epoch.
 *
 * @param deferrals the messages that the application has put off
 * @param keys the keys that are held until a time: by the limit for each key, or with a long backlog behind a message that
 *     is not due
 */
public record Waits(@Nullable Outage outage, List<Deferral> deferrals, List<KeyWait> keys) {
    public static final Waits NONE = new Waits(null, List.of(), List.of());

    private static final long MAX = 1L << 62;

    /** An outage, with how much longer it may keep failures from using attempts. */
    public record Outage(long since, long millisLeft, String error) {}

    /** The message at this offset may not be delivered before this time. */
    public record Deferral(long offset, long until) {}

    /** The key with this hash gets no delivery before this time. */
    public record KeyWait(long hash, long until) {}

    /** Returns how many deferrals and keys it has, as a measure of its size. */
    public int entries() {
        return deferrals.size() + keys.size();
    }

    Waits withoutKeys() {
        return new Waits(outage, deferrals, List.of());
    }

    /** Drops the deferrals that lie outside a ledger, whose messages are acked or will be read as new. */
    Waits within(AckLedger ledger) {
        if (deferrals.isEmpty()) {
            return this;
        }
        long floor = ledger.floor();
        return new Waits(
                outage,
                deferrals.stream()
                        .filter(each -> each.offset() >= floor && each.offset() < ledger.frontier())
                        .toList(),
                keys);
    }

    void write(Envelope.Writer out, long floor) {
        out.varLong(outage == null ? 0 : outage.since());
        if (outage != null) {
            out.varLong(outage.millisLeft());
            out.text(outage.error());
        }
        out.varLong(deferrals.size());
        for (Deferral deferral : deferrals) {
            out.varLong(deferral.offset() - floor);
            out.varLong(deferral.until());
        }
        out.varLong(keys.size());
        for (KeyWait key : keys) {
            out.fixedLong(key.hash());
            out.varLong(key.until());
        }
    }

    static Waits read(Envelope.Reader in, long floor, long frontier) {
        long since = in.varLong(MAX);
        Outage outage = since == 0 ? null : new Outage(since, in.varLong(MAX), in.text());
        List<Deferral> deferrals = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            deferrals.add(new Deferral(floor + in.varLong(frontier - floor - 1), in.varLong(MAX)));
        }
        List<KeyWait> keys = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            keys.add(new KeyWait(in.fixedLong(), in.varLong(MAX)));
        }
        return new Waits(outage, deferrals, keys);
    }
}
