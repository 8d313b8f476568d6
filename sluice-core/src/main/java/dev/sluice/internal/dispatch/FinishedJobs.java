package dev.sluice.internal.dispatch;

import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Collects the jobs that wait to be settled. Any thread may add to it, and the lock's holder takes them all at once. */
final class FinishedJobs {
    private final AtomicReference<@Nullable Job> newest = new AtomicReference<>();

    void add(Job job) {
        do {
            job.link = newest.get();
        } while (!newest.compareAndSet(job.link, job));
    }

    /** Gives each job to the action, oldest first. */
    <T> void drain(T argument, BiConsumer<T, Job> action) {
        Job oldest = null;
        for (Job job = newest.get() == null ? null : newest.getAndSet(null), older; job != null; job = older) {
            older = job.link;
            job.link = oldest;
            oldest = job;
        }
        for (Job job = oldest, newer; job != null; job = newer) {
            newer = job.link;
            job.link = null;
            action.accept(argument, job);
        }
    }
}
