package dev.sluice.internal.coordinator;

import dev.sluice.SluiceException;
import dev.sluice.internal.checkpoint.CommandLog;
import dev.sluice.internal.checkpoint.PartitionReport.Access;
import dev.sluice.internal.engine.Engine;
import dev.sluice.internal.port.CommandSource;
import dev.sluice.internal.port.Scheduler;
import dev.sluice.internal.port.StepMachine;
import dev.sluice.internal.runtime.EngineLock;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/** Keeps reading the subscription's command topic. It has a thread of its own, so that a slow answer holds up no commit. */
final class CommandFollower implements StepMachine {
    private static final long INTERVAL = TimeUnit.MILLISECONDS.toNanos(500);

    /** The broker logs each denial, so a member with no right to the topic asks seldom. */
    private static final long INTERVAL_WHILE_DENIED = TimeUnit.SECONDS.toNanos(30);

    /** A new topic has no leader for a moment, which is no reason to tell callers that this member takes no commands. */
    private static final long PASSING_FAILURE = TimeUnit.SECONDS.toNanos(5);

    /** One read of the topic. Its log is null if it failed. */
    private record Reading(long began, @Nullable CommandLog log, Access access) {}

    private final EngineLock lock;
    private final CoordinatorContext context;
    private final @Nullable CommandSource source;
    private final Runnable wakeMember;
    private final Scheduler.Task task;

    private CommandLog known = CommandLog.NONE;
    private long failingSince = Engine.NEVER;
    private volatile Reading latest;
    private volatile long assignedAt;
    private volatile boolean stopped;

    /** With no source, the subscriber takes no commands. */
    CommandFollower(EngineLock lock, CoordinatorContext context, @Nullable CommandSource source, Runnable wakeMember) {
        this.lock = lock;
        this.context = context;
        this.source = source;
        this.wakeMember = wakeMember;
        task = lock.scheduler.task("commands", this);
        latest = source == null ? new Reading(0, null, Access.DECLINES) : new Reading(-1, known, Access.FOLLOWS);
    }

    /** Partitions have been assigned. Their last owner may have read further, so what was read before this cannot be used. */
    void onAssigned() {
        assignedAt = lock.now();
        if (source != null) {
            task.wake();
        }
    }

    /** Says whether partitions may be loaded. They wait for a fresh reading, unless readings are denied or have failed for a while. */
    boolean isReady() {
        Reading reading = latest;
        return source == null
                || (reading.began() >= assignedAt && (reading.log() != null || reading.access() != Access.FOLLOWS));
    }

    /** Returns null if there is no fresh reading. */
    @Nullable
    CommandLog log() {
        Reading reading = latest;
        return reading.began() >= assignedAt ? reading.log() : null;
    }

    Access access() {
        return latest.access();
    }

    void stop() {
        stopped = true;
        task.wakeIfStarted();
    }

    @Override
    public long step() {
        if (stopped || source == null) {
            return DONE;
        }
        Reading before = latest;
        latest = read(source, before.access());
        if (before.began() < assignedAt
                || before.access() != latest.access()
                || !Objects.equals(before.log(), latest.log())) {
            wakeMember.run();
        }
        return latest.access() == Access.DENIED ? INTERVAL_WHILE_DENIED : INTERVAL;
    }

    private Reading read(CommandSource from, Access before) {
        long began = lock.now();
        try {
            known = from.read(known);
            failingSince = Engine.NEVER;
            return new Reading(began, known, Access.FOLLOWS);
        } catch (KafkaException | SluiceException | IllegalArgumentException e) {
            failingSince = Math.min(failingSince, began);
            Access access = e instanceof TopicAuthorizationException
                    ? Access.DENIED
                    : lock.now() - failingSince >= PASSING_FAILURE ? Access.UNREADABLE : before;
            if (access != before && !stopped) {
                context.problems.inform("this member takes no commands: " + context.errors.explain(e));
            }
            return new Reading(began, null, access);
        }
    }
}
