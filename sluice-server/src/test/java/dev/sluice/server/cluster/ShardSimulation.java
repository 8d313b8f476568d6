package dev.sluice.server.cluster;

import dev.sluice.server.cluster.ShardState.Action;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Three servers that take one shard from each other, each with the real {@link ShardState}, on a model of Kafka. Servers crash and
 * freeze, requests arrive late, and answers are lost. The same seed gives the same run.
 */
final class ShardSimulation {
    /** A mistake in how the steps are done, which the checks must find. */
    enum Fault {
        NONE,
        NO_FENCE,
        READ_BEFORE_FENCE,
        NO_CONFIRMATION,
        LOST_ANSWER_IS_SUCCESS,
        NO_TRANSACTION,
        NO_REMOVAL
    }

    private static final long SESSION = millis(6_000);
    private static final long FAULTS_END = millis(120_000);
    private static final long END = FAULTS_END + millis(60_000);
    private static final List<String> GROUPS = List.of("a", "b", "c");

    /** Only this group's commits are ever removed, because a removal excuses the loss of all before it. */
    private static final String REMOVABLE = "c";

    private static final List<TopicPartition> PARTITIONS =
            List.of(new TopicPartition("t", 0), new TopicPartition("t", 1));

    private final Random random;
    private final Fault fault;
    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::order));
    private final List<Server> servers = List.of(new Server(), new Server(), new Server());
    private long now;
    private long scheduled;

    /** The model of Kafka: the partition, its producer's epoch, and the group's holder of the shard. */
    private final Map<CommitKey, OffsetAndMetadata> log = new HashMap<>();

    private int epoch;
    private @Nullable Holder holder;
    private long sessionEnds;
    private int terms;

    /** A commit's offset is its term and then this count, so that a later commit has a higher one. */
    private long commits;

    private final Map<String, Long> confirmed = new HashMap<>();

    /** Removals are numbered as commits are. These are the latest that was asked for, and the latest that was confirmed. */
    private long removalAsked = -1;

    private long removalConfirmed = -1;
    private int latestActiveTerm;
    private int unanswered;
    private long confirmedAt;

    private record Event(long at, long order, Runnable action) {}

    private static final class Server {
        long frozenUntil;
    }

    /** One term on one server. */
    private final class Holder {
        final ShardState state = new ShardState();
        final int term = ++terms;
        final Server server = servers.get(random.nextInt(servers.size()));
        long ownedUntil = now;
        int producerEpoch;
        boolean crashed;
    }

    ShardSimulation(long seed, Fault fault) {
        this.random = new Random(seed);
        this.fault = fault;
    }

    void run() {
        at(0, this::coordinate);
        while (now < END) {
            Event event = events.remove();
            now = event.at();
            event.action().run();
        }
        check(confirmedAt > END - millis(20_000), "commits go on once the faults end");
        check(unanswered == 0, "every request is answered");
    }

    /** The group coordinator, which gives the shard to another server once it is released or the session has run out. */
    private void coordinate() {
        if (holder == null || now > sessionEnds) {
            Holder next = new Holder();
            holder = next;
            sessionEnds = now + SESSION;
            onServer(next, () -> tick(next));
        }
        at(now + millis(100), this::coordinate);
    }

    private void tick(Holder self) {
        long sentAt = now;
        call(
                self,
                () -> isMember(self),
                member -> {
                    if (member) {
                        self.ownedUntil = Math.max(self.ownedUntil, sentAt + SESSION * 5 / 6);
                    } else {
                        self.state.fence();
                    }
                },
                () -> {});
        self.state.expire(now);
        if (now < END - millis(15_000)) {
            request(self);
        }
        injectFault(self);
        if (!self.state.isOver()) {
            at(now + millis(random.nextInt(500)), () -> onServer(self, () -> tick(self)));
        }
    }

    private void injectFault(Holder self) {
        int dice = now < FAULTS_END ? random.nextInt(100) : -1;
        if (dice == 0) {
            self.crashed = true;
        } else if (dice == 1 || dice == 2) {
            freeze(self);
        } else if (dice == 3) {
            var unused = self.state.drain().thenRun(() -> holder = self.equals(holder) ? null : holder);
        }
    }

    private void freeze(Holder self) {
        self.server.frozenUntil = now + millis(random.nextInt(12_000));
    }

    private void request(Holder self) {
        String group = GROUPS.get(random.nextInt(GROUPS.size()));
        // An import brings an old commit, which must never replace a newer.
        int dice = random.nextInt(5);
        Action action =
                dice == 0 ? Action.IMPORT : dice == 1 && group.equals(REMOVABLE) ? Action.REMOVE : Action.COMMIT;
        long offset = action == Action.IMPORT ? 0 : ((long) self.term << 32) + ++commits;
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        if (action == Action.REMOVE) {
            removalAsked = Math.max(removalAsked, offset);
        } else {
            PARTITIONS.forEach(partition -> offsets.put(partition, new OffsetAndMetadata(offset)));
        }
        boolean counts = now > FAULTS_END + millis(15_000);
        unanswered += counts ? 1 : 0;
        var unused = self.state.request(action, group, offsets, now).whenComplete((done, failure) -> {
            unanswered -= counts ? 1 : 0;
            if (failure == null && action == Action.REMOVE) {
                removalConfirmed = Math.max(removalConfirmed, offset);
            } else if (failure == null) {
                confirmed.merge(group, offset, Math::max);
                confirmedAt = now;
            }
        });
    }

    private void perform(Holder self, ShardState.Step step) {
        Runnable failed = () -> self.state.failed(new IllegalStateException("no answer"));
        if (now < FAULTS_END && random.nextInt(step instanceof ShardState.Write ? 100 : 8) == 0) {
            // The worst moment: the server has decided on the step, and has not sent it.
            freeze(self);
        }
        if (step instanceof ShardState.Write write) {
            int sentWith = self.producerEpoch;
            call(
                    self,
                    () -> store(self, sentWith, write),
                    stored -> (stored ? (Runnable) self.state::written : failed).run(),
                    fault == Fault.LOST_ANSWER_IS_SUCCESS ? self.state::written : failed);
        } else if (step instanceof ShardState.Confirm) {
            call(
                    self,
                    () -> isMember(self) || fault == Fault.NO_CONFIRMATION,
                    member -> (member ? (Runnable) () -> activate(self) : failed).run(),
                    failed);
        } else if (fault == Fault.READ_BEFORE_FENCE) {
            call(self, () -> Map.copyOf(log), read -> fence(self, () -> self.state.loaded(read), failed), failed);
        } else {
            fence(self, () -> call(self, () -> Map.copyOf(log), self.state::loaded, failed), failed);
        }
    }

    private void fence(Holder self, Runnable then, Runnable failed) {
        call(
                self,
                () -> fault == Fault.NO_FENCE ? epoch : ++epoch,
                given -> {
                    self.producerEpoch = given;
                    then.run();
                },
                failed);
    }

    private void activate(Holder self) {
        self.state.confirmed();
        if (self.state.phase() == ShardState.Phase.ACTIVE) {
            latestActiveTerm = Math.max(latestActiveTerm, self.term);
        }
    }

    private boolean isMember(Holder self) {
        boolean member = self.equals(holder) && now <= sessionEnds;
        sessionEnds = member ? now + SESSION : sessionEnds;
        return member;
    }

    private boolean store(Holder self, int producerEpoch, ShardState.Write write) {
        if (producerEpoch != epoch) {
            return false;
        }
        check(self.term >= latestActiveTerm, "nothing is stored once a later holder has read the shard");
        for (var record : write.records().entrySet()) {
            CommitKey key = record.getKey();
            OffsetAndMetadata before = log.get(key);
            if (record.getValue().isPresent()) {
                OffsetAndMetadata commit = record.getValue().get();
                check(before == null || before.offset() < commit.offset(), "a commit never replaces a later one");
                log.put(key, commit);
            } else if (fault != Fault.NO_REMOVAL) {
                check(before == null || mayBeRemoved(key.group(), before.offset()), "a removal takes no later commit");
                log.remove(key);
            }
            if (fault == Fault.NO_TRANSACTION && random.nextInt(50) == 0) {
                return false;
            }
        }
        return true;
    }

    private boolean mayBeRemoved(String group, long offset) {
        return group.equals(REMOVABLE) && offset < removalAsked;
    }

    /** Checks what a subscriber would see, if this holder can still commit. */
    private void checkView(Holder self) {
        if (self.state.phase() != ShardState.Phase.ACTIVE
                || self.producerEpoch != epoch
                || self.term < latestActiveTerm) {
            return;
        }
        for (String group : GROUPS) {
            Map<TopicPartition, OffsetAndMetadata> seen = self.state.committed(group);
            check(
                    seen.isEmpty()
                            || (seen.size() == PARTITIONS.size()
                                    && Set.copyOf(seen.values()).size() == 1),
                    "a commit is stored whole or not at all");
            OffsetAndMetadata first = seen.get(PARTITIONS.get(0));
            Long promised = confirmed.get(group);
            check(
                    promised == null || mayBeRemoved(group, promised) || (first != null && first.offset() >= promised),
                    "no confirmed commit is lost");
            // An import may follow a removal, and has the offset zero.
            check(
                    !group.equals(REMOVABLE)
                            || first == null
                            || first.offset() == 0
                            || first.offset() > removalConfirmed,
                    "a removed commit never comes back");
            OffsetAndMetadata stored = log.get(new CommitKey(group, PARTITIONS.get(0)));
            check(
                    first == null
                            || mayBeRemoved(group, first.offset())
                            || (stored != null && stored.offset() >= first.offset()),
                    "what is served from memory is stored");
        }
    }

    /** A request that Kafka acts on some time later, if at all, and whose answer may be lost. It may arrive after its timeout. */
    private <T> void call(Holder self, Supplier<T> atKafka, Consumer<T> onAnswer, Runnable onTimeout) {
        long leaves = Math.max(now, self.server.frozenUntil);
        int dice = now < FAULTS_END ? random.nextInt(30) : -1;
        if (dice >= 0 && dice < 3) {
            at(leaves + millis(random.nextInt(1_000)), () -> onServer(self, onTimeout));
            if (dice > 0) {
                at(leaves + millis(random.nextInt(dice == 1 ? 20 : 8_000)), () -> {
                    var unused = atKafka.get();
                });
            }
            return;
        }
        at(leaves + millis(random.nextInt(200)), () -> {
            T answer = atKafka.get();
            at(now + millis(random.nextInt(200)), () -> onServer(self, () -> onAnswer.accept(answer)));
        });
    }

    private void onServer(Holder self, Runnable action) {
        if (self.crashed) {
            return;
        }
        if (now < self.server.frozenUntil) {
            at(self.server.frozenUntil + random.nextInt(1_000), () -> onServer(self, action));
            return;
        }
        action.run();
        if (!self.crashed) {
            Optional<ShardState.Step> step = self.state.next(now, self.ownedUntil);
            self.state.takeAnswers().forEach(Runnable::run);
            checkView(self);
            step.ifPresent(next -> perform(self, next));
        }
    }

    private void at(long time, Runnable action) {
        events.add(new Event(time, scheduled++, action));
    }

    private void check(boolean holds, String promise) {
        if (!holds) {
            throw new AssertionError("At " + now / millis(1) + " ms this does not hold: " + promise);
        }
    }

    private static long millis(long count) {
        return count * 1_000_000;
    }
}
