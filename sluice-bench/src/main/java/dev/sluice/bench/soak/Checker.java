package dev.sluice.bench.soak;

import dev.sluice.bench.soak.Event.Kind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Judges one subscription by the history alone. It knows nothing of Sluice or Kafka. Not thread-safe. */
final class Checker {
    private static final int EXAMPLES = 5;

    final String subscription;
    private final boolean judgedByOutput;
    private final Messages sent = new Messages();
    private final Messages done = new Messages();
    private final Messages output = new Messages();
    private final Set<Call> running = new HashSet<>();
    private final Set<String> confirmed = new HashSet<>();
    private final Set<String> rows = new HashSet<>();
    private final Set<String> clients = new HashSet<>();
    private final Set<String> unservedClients = new HashSet<>();
    private final List<String> evidence = new ArrayList<>();
    private Messages sentBeforeCalm = new Messages();
    private boolean ownTopic;
    private long misordered;
    private long repeats;
    private long outputRepeats;
    private long afterAck;
    private long stalls;
    private long breakdowns;

    /**
     * @param lost sent and never handled successfully, or with no committed output
     * @param misordered calls begun before the key's previous message had ever been handled successfully or beside a call
     *     of the key in the same process, and outputs before the previous message's
     * @param stalls calms that ended with earlier messages unfinished, or with a client that had got nothing
     * @param outputRepeats outputs and rows that came twice
     * @param afterAck messages that came again after a confirmed ack
     * @param repeats successful calls beyond a message's first, which a fault may cause
     */
    record Verdict(
            String subscription,
            long sent,
            long lost,
            long misordered,
            long stalls,
            long outputRepeats,
            long afterAck,
            long breakdowns,
            long repeats,
            List<String> evidence) {
        boolean passed() {
            return sent > 0 && lost + misordered + stalls + outputRepeats + afterAck + breakdowns == 0;
        }
    }

    /** @param judgedByOutput whether a message is finished by its output or its row, and not by a call */
    Checker(String subscription, boolean judgedByOutput) {
        this.subscription = subscription;
        this.judgedByOutput = judgedByOutput;
    }

    /** Each of these processes must get a message in every calm. Otherwise the others would hide one whose stream is dead. */
    Checker serving(List<String> processes) {
        clients.addAll(processes);
        return this;
    }

    /** Expects only the messages that were sent under the subscription's name, and none of the common load. */
    Checker withOwnTopic() {
        ownTopic = true;
        return this;
    }

    void accept(Event event) {
        boolean common = event.subscription().equals(Event.NONE) && !(ownTopic && event.kind() == Kind.SENT);
        if (!common && !event.subscription().equals(subscription)) {
            return;
        }
        switch (event.kind()) {
            case SENT -> sent.add(event);
            case BEGAN -> began(event);
            case DONE, THREW -> ended(event);
            case OUTPUT -> output(event, !output.contains(event));
            // A publish that was tried again is a second message with an id of its own, and rightly a second row.
            case ROW -> output(event, rows.add(event.note()));
            case REWOUND -> rewound(event);
            case LOAD_ENDED -> clients.clear();
            case CONFIRMED -> confirmed.add(event.note());
            case CALM -> {
                sentBeforeCalm = sent.copy();
                unservedClients.clear();
                unservedClients.addAll(clients);
            }
            case CALM_ENDED -> {
                if (!isCaughtUp()) {
                    String unserved = unservedClients.isEmpty() ? "" : ", with nothing for " + unservedClients;
                    note(++stalls, "stalled at " + sentBeforeCalm.without(finished()) + unserved, event);
                }
            }
            case BROKE -> note(++breakdowns, "broke down", event);
            case FAULT, NOTE -> {}
        }
    }

    /** Whether all that was sent before the last calm is finished, and every client has been served since. */
    boolean isCaughtUp() {
        return unservedClients.isEmpty() && sentBeforeCalm.without(finished()).size() == 0;
    }

    Verdict verdict() {
        Messages lost = sent.without(finished());
        List<String> all = new ArrayList<>(evidence);
        if (lost.size() > 0) {
            all.add("lost " + lost);
        }
        return new Verdict(
                subscription,
                sent.size(),
                lost.size(),
                misordered,
                stalls,
                outputRepeats,
                afterAck,
                breakdowns,
                repeats,
                all);
    }

    // Going back to a message that was done before is no fault: that is what a redelivery looks like.
    private void began(Event event) {
        unservedClients.remove(event.process());
        if (confirmed.contains(event.note())) {
            note(++afterAck, "came again after its ack was confirmed", event);
        }
        boolean alone = running.add(new Call(event.process(), event.key()));
        if (!done.hasPrevious(event)) {
            note(++misordered, "began before its key's previous message was done", event);
        } else if (!alone) {
            note(++misordered, "began beside another call of its key", event);
        }
    }

    private void ended(Event event) {
        running.remove(new Call(event.process(), event.key()));
        if (event.kind() == Kind.DONE && !done.add(event)) {
            repeats++;
        }
    }

    private void rewound(Event event) {
        confirmed.remove(event.note());
        done.remove(event);
        // A calm that is under way does not wait for it, but the next one does.
        sentBeforeCalm.remove(event);
    }

    private void output(Event event, boolean isNew) {
        output.add(event);
        if (!isNew) {
            note(++outputRepeats, "output came twice", event);
        } else if (!output.hasPrevious(event)) {
            note(++misordered, "output came before that of its key's previous message", event);
        }
    }

    private Messages finished() {
        return judgedByOutput ? output : done;
    }

    private void note(long count, String finding, Event event) {
        if (count <= EXAMPLES) {
            evidence.add(finding + ": " + event.line());
        }
    }

    private record Call(String process, int key) {}

    /** A set of messages. */
    private static final class Messages {
        private final Map<Integer, BitSet> byKey = new HashMap<>();

        boolean add(Event event) {
            boolean isNew = !contains(event);
            of(event.key()).set(event.sequence());
            return isNew;
        }

        boolean contains(Event event) {
            return of(event.key()).get(event.sequence());
        }

        void remove(Event event) {
            of(event.key()).clear(event.sequence());
        }

        boolean hasPrevious(Event event) {
            return event.sequence() == 0 || of(event.key()).get(event.sequence() - 1);
        }

        long size() {
            return byKey.values().stream().mapToLong(BitSet::cardinality).sum();
        }

        Messages copy() {
            var copy = new Messages();
            byKey.forEach((key, sequences) -> copy.of(key).or(sequences));
            return copy;
        }

        Messages without(Messages others) {
            Messages rest = copy();
            rest.byKey.forEach((key, sequences) -> sequences.andNot(others.of(key)));
            return rest;
        }

        private BitSet of(int key) {
            return byKey.computeIfAbsent(key, unused -> new BitSet());
        }

        @Override
        public String toString() {
            return size() + " messages, such as "
                    + byKey.entrySet().stream()
                            .filter(entry -> !entry.getValue().isEmpty())
                            .limit(EXAMPLES)
                            .map(entry -> "key " + entry.getKey() + " sequence "
                                    + entry.getValue().nextSetBit(0))
                            .toList();
        }
    }
}
