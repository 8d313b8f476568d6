package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P3_ACKS_LAST;
import static dev.sluice.internal.history.Promise.P5_BOUNDED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.checkpoint.Checkpoint;
import dev.sluice.internal.checkpoint.Command;
import dev.sluice.internal.checkpoint.CommandFormat;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.CommandProgress;
import dev.sluice.internal.checkpoint.CommitMetadata;
import dev.sluice.internal.checkpoint.Ranges;
import dev.sluice.internal.history.History.Moment;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Scenario.Feature;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.TimeoutException;

/** Commands the running subscription, and checks that each seek and redrive takes effect exactly once on each partition. */
final class Operator {
    /**
     * What a partition's history holds of the commands.
     *
     * @param applied how many of its seeks and redrives it has had
     * @param redriving the redriven messages that it will deliver once it has drained
     */
    record Effects(int applied, Set<Sent> redriving) {
        static final Effects NONE = new Effects(0, Set.of());
    }

    private static final Uuid TOPIC = new Uuid(7, 7);

    private final World world;
    private final List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    private final List<Command> commands = new ArrayList<>();
    private final Map<Integer, Effects> effects = new HashMap<>();
    private final IdentityHashMap<Moment, Effects> effectsAt = new IdentityHashMap<>();
    private int pausedBy = -1;

    Operator(World world) {
        this.world = world;
    }

    /** Is a member's command source. */
    CommandLog read(Node node, CommandLog known) {
        int end = records.size();
        // The answer is old by the time that it arrives.
        node.block(world.latency());
        if (end > 0 && world.strikes(Feature.FAILING_READS, 0.2)) {
            throw new TimeoutException("the commands could not be read");
        }
        return end == 0
                ? known
                : (known.id() == 0 ? CommandLog.of(TOPIC) : known).with(records.subList((int) known.end(), end), end);
    }

    /** As a real caller does, it gives no command until every partition has reported. */
    void command(Log log) {
        if (!world.stormy
                || world.logs.stream()
                        .anyMatch(each -> !stored(each.id.partition()).isKnown())) {
            return;
        }
        switch (world.random.nextInt(5)) {
            case 0 -> seek();
            case 1, 2 -> redrive(log);
            case 3 ->
                world.history.owed(log.id.partition()).stream()
                        .skip(world.random.nextInt(3))
                        .findFirst()
                        .ifPresent(sent -> append(new Command.DeadLetter(log.id, sent.offset)));
            default -> {
                pausedBy = records.size();
                append(new Command.Pause(true));
                world.after(world.random.nextLong(2 * World.SECOND), this::resume);
            }
        }
    }

    private void seek() {
        Map<TopicPartition, Checkpoint> targets = new HashMap<>();
        for (Log log : world.logs) {
            Checkpoint.CheckpointScope scope = new Checkpoint.CheckpointScope(FakeTopics.TOPIC_ID, 0, 0);
            targets.put(log.id, Checkpoint.at(scope, world.random.nextInt(log.start, log.end() + 1), -1));
        }
        append(new Command.Seek(targets));
    }

    private void redrive(Log log) {
        Ranges.Builder offsets = new Ranges.Builder();
        log.everPublished.stream()
                .map(message -> message.sent)
                .filter(sent -> sent != null && sent.isSurelySettled() && world.chance(0.1))
                .forEach(sent -> offsets.add(sent.offset, sent.offset + 1));
        if (offsets.build().count() > 0) {
            append(new Command.Redrive(Map.of(log.id, offsets.build()), Uuid.ZERO_UUID, Map.of()));
        }
    }

    void resume() {
        if (pausedBy >= 0) {
            pausedBy = -1;
            append(new Command.Pause(false));
        }
    }

    private void append(Command command) {
        world.trace("command", records.size(), command);
        byte[] key = (command instanceof Command.Pause ? "pause" : "" + records.size()).getBytes(UTF_8);
        records.add(new ConsumerRecord<>("commands", 0, records.size(), key, CommandFormat.write(command, log())));
        commands.add(command);
    }

    private CommandLog log() {
        return CommandLog.of(TOPIC).with(List.of(), records.size());
    }

    private CommandProgress stored(int partition) {
        return CommitMetadata.report(world.group.commits[partition].stored().metadata())
                .commands();
    }

    private List<Command> seeksAndRedrives(int partition) {
        return commands.stream()
                .filter(command -> !(command instanceof Command.DeadLetter)
                        && command.partitions().contains(world.logs.get(partition).id))
                .toList();
    }

    private Effects effects(int partition) {
        return effects.getOrDefault(partition, Effects.NONE);
    }

    private int requireNext(int partition, Predicate<Command> applied) {
        List<Command> given = seeksAndRedrives(partition);
        int next = effects(partition).applied();
        P3_ACKS_LAST.require(
                next < given.size() && applied.test(given.get(next)), "a command was repeated or skipped", partition);
        world.logs.get(partition).seeks++;
        world.exactlyOnce.sought(partition);
        return next + 1;
    }

    void sought(TopicPartition id, Checkpoint target) {
        world.reach(Coverage.COMMANDED_SEEK);
        int applied = requireNext(
                id.partition(),
                command -> command instanceof Command.Seek seek
                        && seek.targets().get(id).ledger().equals(target.ledger()));
        effects.put(id.partition(), new Effects(applied, Set.of()));
        world.history.soughtTo(id.partition(), target.ledger().floor());
    }

    void redriven(TopicPartition id, Ranges offsets) {
        world.reach(Coverage.COMMANDED_REDRIVE);
        int applied = requireNext(
                id.partition(),
                command -> command instanceof Command.Redrive redrive
                        && redrive.originals().get(id).equals(offsets));
        Set<Sent> redriving = new HashSet<>(effects(id.partition()).redriving());
        world.log(id).everPublished.stream()
                .map(message -> message.sent)
                .filter(sent -> sent != null && offsets.contains(sent.offset))
                .forEach(redriving::add);
        effects.put(id.partition(), new Effects(applied, redriving));
    }

    /** The partition has begun anew, and owes its redriven messages unless that was by a seek. */
    void begunAnew(int partition, boolean bySeek) {
        if (!bySeek) {
            effects(partition).redriving().forEach(world.history::redriven);
        }
        effects.put(partition, new Effects(effects(partition).applied(), Set.of()));
    }

    /** Returns the partition's history now, and remembers what that holds of the commands. */
    Moment now(int partition) {
        Moment moment = world.history.now(partition);
        effectsAt.put(moment, effects(partition));
        return moment;
    }

    /** The partition goes back to a commit. */
    void backTo(int partition, Moment moment) {
        effects.put(partition, effectsAt.getOrDefault(moment, Effects.NONE));
        ackStateBackTo(partition, moment);
        begunAnew(partition, true);
    }

    /** The partition goes back to a snapshot, which does not undo the commands that it has had. */
    void ackStateBackTo(int partition, Moment moment) {
        world.history.backTo(partition, moment);
        effectsAt.getOrDefault(moment, Effects.NONE).redriving().forEach(world.history::redriven);
    }

    void checkNotPaused(Sent delivered) {
        P5_BOUNDED.require(
                pausedBy < 0 || !stored(delivered.partition).hasPassed(log(), pausedBy),
                "it came in a confirmed pause",
                delivered);
    }

    /** Says whether the partition's commit has passed every command. It must then have had all of its own. */
    boolean isConfirmed(int partition) {
        boolean confirmed = records.isEmpty() || stored(partition).hasPassed(log(), records.size() - 1);
        P3_ACKS_LAST.require(
                !confirmed
                        || effectsAt
                                        .getOrDefault(world.group.commits[partition].truth(), Effects.NONE)
                                        .applied()
                                == seeksAndRedrives(partition).size(),
                "a command was confirmed and not applied",
                partition);
        return confirmed;
    }
}
