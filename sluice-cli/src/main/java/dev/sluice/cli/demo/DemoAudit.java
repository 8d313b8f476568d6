package dev.sluice.cli.demo;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/** Watches the demo's handler calls and counts every way in which they could be wrong. Thread-safe. */
final class DemoAudit {
    /** All zero if every payment was handled once, and in its account's order. */
    record Faults(long missing, long repeated, long outOfOrder, long overlapping) {
        static final Faults NONE = new Faults(0, 0, 0, 0);
    }

    private static final class Account {
        final BitSet paid = new BitSet();
        int calls;
    }

    private final Map<String, Account> accounts = new HashMap<>();
    private final long expected;
    private long handled;
    private long repeated;
    private long outOfOrder;
    private long overlapping;

    DemoAudit(long expected) {
        this.expected = expected;
    }

    /** An account's payments are numbered from 0. */
    synchronized void begin(String name, int payment) {
        Account account = account(name);
        overlapping += account.calls++ > 0 ? 1 : 0;
        outOfOrder += account.paid.nextClearBit(0) < payment ? 1 : 0;
    }

    synchronized void end(String name, int payment, boolean success) {
        Account account = account(name);
        account.calls--;
        if (success && account.paid.get(payment)) {
            repeated++;
        } else if (success) {
            account.paid.set(payment);
            handled++;
        }
    }

    synchronized long handled() {
        return handled;
    }

    synchronized Faults faults() {
        return new Faults(expected - handled, repeated, outOfOrder, overlapping);
    }

    private Account account(String name) {
        return accounts.computeIfAbsent(name, unused -> new Account());
    }
}
