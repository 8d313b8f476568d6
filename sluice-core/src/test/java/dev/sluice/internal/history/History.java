package dev.sluice.internal.history;

import dev.sluice.internal.history.Sent.State;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What an observer outside a subscription can know of it. It checks each delivery against {@link KeyOrder} and
 * {@link AcksLast}, and knows nothing of Sluice or Kafka, so that it serves any way in. Thread-safe.
 */
public final class History {
    /** A partition's ack state at one moment. */
    public static final class Moment {
        public static final Moment BEGINNING = new Moment(List.of());

        private final State[] states;

        private Moment(List<Sent> messages) {
            states = new State[messages.size()];
            Arrays.setAll(states, i -> messages.get(i).isSettled() ? messages.get(i).state : State.OWED);
        }

        private State of(int index) {
            return index < states.length ? states[index] : State.OWED;
        }
    }

    private record Key(int partition, String key) {}

    private final Map<Integer, List<Sent>> partitions = new HashMap<>();
    private final Map<Key, List<Sent>> lanes = new HashMap<>();
    private long settlements;

    /** Call in log order. A null key is ordered with nothing. */
    public synchronized Sent published(int partition, long offset, String key) {
        List<Sent> lane = key == null
                ? new ArrayList<>(1)
                : lanes.computeIfAbsent(new Key(partition, key), unused -> new ArrayList<>());
        Sent message = new Sent(partition, offset, key, lane);
        lane.add(message);
        messages(partition).add(message);
        return message;
    }

    /** Retention, compaction or truncation took it. It may still be delivered from memory. */
    public synchronized void removed(Sent message) {
        message.removed = true;
    }

    /** Messages that went out together have the same holder. */
    public synchronized void delivered(Sent message, Object holder) {
        AcksLast.check(message);
        KeyOrder.check(message, holder);
        returned(message);
        message.state = State.OUT;
        message.holder = holder;
    }

    /** It was nacked, or its lease ended. It and the rest of its key must come again. */
    public synchronized void returned(Sent message) {
        boolean ackWasLost = message.state == State.IN_DOUBT && !message.removed;
        message.state = State.OWED;
        for (Sent later : message.later()) {
            later.state = later.isSettled() && !ackWasLost ? later.state : State.OWED;
        }
    }

    /** A settled message is to come again, and no other of its key with it. */
    public synchronized void redriven(Sent message) {
        message.state = State.OWED;
    }

    /** It was acked or dead-lettered. That counts once the same is true of all before it. */
    public synchronized void acked(Sent message) {
        message.state = message.isSettled() ? message.state : State.OVERTAKING;
        for (Sent each : message.lane) {
            if (each.state == State.OVERTAKING) {
                each.state = State.SETTLED;
                settlements++;
            } else if (each.state == State.OUT || each.isOwed()) {
                return;
            }
        }
    }

    /** The partition has changed hands, so nothing of it is out. Acks from this offset on may have been forgotten. */
    public synchronized void interrupted(int partition, long doubtFrom) {
        for (Sent message : messages(partition)) {
            if (!message.isSettled()) {
                message.state = State.OWED;
            } else if (message.offset >= doubtFrom) {
                message.state = State.IN_DOUBT;
            }
        }
    }

    public synchronized void soughtTo(int partition, long offset) {
        messages(partition).forEach(message -> message.state = message.offset < offset ? State.SETTLED : State.OWED);
    }

    public synchronized Moment now(int partition) {
        return new Moment(messages(partition));
    }

    /** The partition goes back to a commit or a snapshot that was taken at that moment. */
    public synchronized void backTo(int partition, Moment moment) {
        List<Sent> messages = messages(partition);
        for (int i = 0; i < messages.size(); i++) {
            messages.get(i).state = moment.of(i);
        }
    }

    public synchronized boolean wasSettled(Sent message, Moment moment) {
        return moment.of(messages(message.partition).indexOf(message)) != State.OWED;
    }

    /** How many times an ack has come to count. */
    public synchronized long settlements() {
        return settlements;
    }

    public synchronized List<Sent> owed(int partition) {
        return messages(partition).stream().filter(Sent::isOwed).toList();
    }

    private List<Sent> messages(int partition) {
        return partitions.computeIfAbsent(partition, unused -> new ArrayList<>());
    }
}
