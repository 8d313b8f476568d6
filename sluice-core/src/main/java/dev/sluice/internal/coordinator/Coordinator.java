package dev.sluice.internal.coordinator;

import dev.sluice.internal.engine.Effects.Need;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.port.CommandSource;
import dev.sluice.internal.port.GroupClient;
import dev.sluice.internal.port.RecordSink;
import dev.sluice.internal.port.TransactionClient;
import dev.sluice.internal.runtime.EngineLock;
import dev.sluice.spi.ReadBudget;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.jspecify.annotations.Nullable;

/** Puts together the step machines of one subscriber, and wakes each when the engine has work for it. */
public final class Coordinator implements EngineLock.Listener {
    private static final long TICK_IN_A_SHORTAGE = TimeUnit.MILLISECONDS.toNanos(50);

    public final GroupMember member;
    public final AssignmentManager assignments;

    private final EngineLock lock;
    private final @Nullable ReadBudget budget;
    private final OwnershipGuard ownership;
    private final Committer committer;
    private final Fetcher liveFetcher;
    private final Fetcher catchUpFetcher;
    private final DeadLetterWriter deadLetters;
    private final CommandFollower commands;
    private final Runnable wakeMember;

    /** The caller runs the {@link #member}, and is told through the last argument when to wake it. */
    public Coordinator(
            EngineLock lock,
            CoordinatorContext context,
            CheckpointLoader loader,
            GroupClient group,
            @Nullable TransactionClient transactions,
            RecordSink sink,
            @Nullable CommandSource commandSource,
            PartitionEvents events,
            Runnable wakeMember) {
        this.lock = lock;
        this.wakeMember = wakeMember;
        budget = context.settings.budget;
        ownership = new OwnershipGuard(lock, context, group);
        commands = new CommandFollower(lock, context, commandSource, wakeMember);
        Operations operations = new Operations(lock, context, group, commands);
        committer = new Committer(lock, context, group, transactions, ownership, operations.reports, wakeMember);
        assignments = new AssignmentManager(lock, context, group, transactions, loader, committer, events, operations);
        member = new GroupMember(lock, context, group, assignments, committer, wakeMember);
        deadLetters = new DeadLetterWriter(lock, context, sink, transactions);
        catchUpFetcher = new Fetcher(lock, context, member, FetchRole.CATCH_UP);
        liveFetcher = new Fetcher(lock, context, member, FetchRole.LIVE);
        liveFetcher.source();
    }

    @Override
    public void onNeed(Need need) {
        switch (need) {
            case NEW_FETCH_PLAN -> lock.later(liveFetcher::replan);
            case FETCH -> lock.later(liveFetcher::wake);
            case CATCH_UP -> lock.later(catchUpFetcher::wake);
            case DEAD_LETTERS -> lock.later(deadLetters::wake);
            case HAND_OVER -> wakeMember.run();
            case COMMIT -> {
                committer.requestCommit();
                wakeMember.run();
            }
        }
    }

    @Override
    public void onTick(Engine engine) {
        if (ownership.renewOrDoubt(engine)) {
            wakeMember.run();
        }
        boolean shortage = budget != null && budget.isShort() && engine.heldBytes() > 0;
        engine.shareMemory(shortage);
        engine.wakeBy(shortage ? engine.now() + TICK_IN_A_SHORTAGE : Engine.NEVER);
        if (budget != null) {
            budget.hold(engine.heldBytes());
        }
        lock.later(liveFetcher.classifier::watch);
        lock.later(catchUpFetcher.classifier::watch);
    }

    public void startFetching() {
        liveFetcher.wake();
    }

    public void stopFetching() {
        liveFetcher.stop();
        catchUpFetcher.stop();
        commands.stop();
    }

    public void stopDeadLetters() {
        deadLetters.stop();
    }

    public Map<MetricName, ? extends Metric> fetchMetrics() {
        return liveFetcher.source().metrics();
    }
}
