package dev.sluice.bench.library;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;

/** The handler that does a {@link Job} and keeps a {@link Tally}. */
final class Probe implements Driver.Work {
    private final Job job;
    private final Tally tally;
    private final CountDownLatch released;

    Probe(Job job, Tally tally) {
        this.job = job;
        this.tally = tally;
        released = new CountDownLatch(job.isStuck() ? 1 : 0);
    }

    @Override
    public void handle(byte[] value) throws InterruptedException {
        tally.begin(value);
        if (Stamp.isMarked(value) && released.getCount() > 0) {
            if (job.marked() == Job.Marked.FAIL) {
                throw new Failure();
            }
            released.await();
        }
        if (job.failPercent() > 0 && ThreadLocalRandom.current().nextInt(100) < job.failPercent()) {
            throw new Failure();
        }
        if (job.sleepMillis() > 0) {
            Thread.sleep(job.sleepMillis());
        }
        tally.finish(value);
    }

    /** Lets the stuck keys move. */
    void release() {
        released.countDown();
    }

    /** It has no stack trace, whose cost would be the handler's and not the contender's. */
    private static final class Failure extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Failure() {
            super("the workload fails this attempt", null, false, false);
        }
    }
}
