package dev.sluice.internal.sim;

import static dev.sluice.internal.history.Promise.P2_KEY_ORDER;
import static dev.sluice.internal.history.Promise.P5_BOUNDED;
import static dev.sluice.internal.sim.World.MS;
import static dev.sluice.internal.sim.World.SECOND;

import dev.sluice.Batch;
import dev.sluice.Message;
import dev.sluice.internal.dispatch.AsyncJobs;
import dev.sluice.internal.dispatch.BatchJobs;
import dev.sluice.internal.dispatch.BlockingJobs;
import dev.sluice.internal.dispatch.DispatchContext;
import dev.sluice.internal.dispatch.JobFactory;
import dev.sluice.internal.dispatch.ManualJobs;
import dev.sluice.internal.dispatch.TransactionalJobs;
import dev.sluice.internal.engine.RunningCall;
import dev.sluice.internal.history.Sent;
import dev.sluice.internal.sim.Deliveries.Lease;
import dev.sluice.internal.sim.Scenario.Feature;
import dev.sluice.internal.sim.Scenario.Way;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The application's handlers in one process. Time passes between a worker's preparing a job and its calling it. */
final class Handlers {
    static final int BATCH = 4;
    private static final long BATCH_BYTES = 500;

    int concurrency;

    private final Node node;
    private final World world;
    private final IdentityHashMap<RunningCall, List<Lease>> leased = new IdentityHashMap<>();
    private final Map<Object, Call> runningByLane = new HashMap<>();
    private int running;

    /** The call whose handler a worker is running at this moment. */
    private Call current;

    Handlers(Node node) {
        this.node = node;
        world = node.world;
        concurrency = world.scenario.concurrency;
    }

    JobFactory jobs(DispatchContext context) {
        return switch (world.scenario.way) {
            case BATCH -> new BatchJobs<byte[], byte[]>(context, BATCH, BATCH_BYTES, 30 * MS, this::handle);
            case ASYNC -> new AsyncJobs<byte[], byte[]>(context, message -> current.stage);
            case MANUAL -> new ManualJobs<byte[], byte[]>(context, node.pollers::settleLater);
            case TRANSACTIONAL ->
                new TransactionalJobs<byte[], byte[], byte[], byte[]>(
                        context,
                        new ByteArraySerializer(),
                        new ByteArraySerializer(),
                        (message, output) -> {
                            output.emit(new ProducerRecord<>("output", message.value()));
                            handle(message);
                        },
                        node.client);
            default -> new BlockingJobs<byte[], byte[]>(context, this::handle);
        };
    }

    /** The first call of a job has what was deliverable when it began. The calls on its halves begin now. */
    private void handle(Batch<byte[], byte[]> batch) {
        boolean first = current.handlerCalls++ == 0;
        for (Message<byte[], byte[]> message : batch) {
            boolean allowed = current.leases.stream()
                    .anyMatch(
                            lease -> lease.entry.record == message.record() && (first || node.bounded.mayBegin(lease)));
            if (!allowed) {
                world.fail(new AssertionError(
                        "a batch has a message from after a pause, a seek or a lost partition: " + message));
            }
        }
        batch.messages().forEach(this::handle);
    }

    private void handle(Message<byte[], byte[]> message) {
        RuntimeException failure = current.interrupted
                ? new Deliveries.Failure()
                : node.deliveries.failureOf(world.messageOf(message.record()));
        if (failure != null) {
            throw failure;
        }
    }

    void abandon(Sent message) {
        runningByLane.remove(message.lane());
    }

    void leased(RunningCall job, Lease lease) {
        lease.job = job;
        leased.computeIfAbsent(job, unused -> new ArrayList<>()).add(lease);
    }

    /** A worker is about to call the handler. */
    void begin(RunningCall job, FakeScheduler.FakeTask worker) {
        List<Lease> leases = leased.remove(job);
        world.reachIf(
                leased.keySet().stream().anyMatch(other -> !other.hasStarted())
                        && running + 1 == world.scenario.concurrency,
                Coverage.PREFETCHED);
        // A batch leaves out the messages whose partitions may no longer deliver.
        List<Lease> shown =
                leases.stream().filter(lease -> node.bounded.mayBegin(lease)).toList();
        P5_BOUNDED.require(
                !shown.isEmpty(), "a call began after a pause, a seek or a lost partition", leases.get(0).message);
        P5_BOUNDED.require(++running <= concurrency, "too many calls are running", running);
        shown.stream().filter(lease -> node.engine.speaksFor(lease.owned)).forEach(world.waiting::checkKeyRate);
        new Call(shown, worker).start();
    }

    private final class Call {
        final CompletableFuture<Void> stage = new CompletableFuture<>() {
            @Override
            public boolean cancel(boolean interrupt) {
                return heedsInterrupts && end() && super.cancel(interrupt);
            }
        };

        private final List<Lease> leases;
        private final FakeScheduler.FakeTask worker;
        private final boolean heedsInterrupts = world.chance(0.5);
        private int handlerCalls;
        private boolean interrupted;
        private boolean over;

        Call(List<Lease> leases, FakeScheduler.FakeTask worker) {
            this.leases = leases;
            this.worker = worker;
        }

        void start() {
            for (Lease lease : leases) {
                Call other = runningByLane.put(lease.message.sent.lane(), this);
                P2_KEY_ORDER.require(other == null || other == this, "a call for its key still runs", lease.message);
            }
            if (!node.deliveries.kill(leases)) {
                node.after(world.workTime(), this::finishUnlessHanging);
            }
            worker.onInterrupt = () -> node.after(world.threadLatency(), () -> {
                interrupted |= heedsInterrupts;
                if (interrupted) {
                    finish();
                }
            });
            if (world.scenario.way == Way.ASYNC) {
                worker.onInterrupt = () -> {};
                node.after(0, this::stepWorker);
            }
        }

        private void stepWorker() {
            current = this;
            worker.step();
        }

        private void finishUnlessHanging() {
            if (!over
                    && world.stuck
                    && world.scenario.has(Feature.HANGING_CALLS)
                    && leases.get(0).message.nature == Log.Nature.STUCK) {
                node.after(SECOND, this::finishUnlessHanging);
            } else {
                finish();
            }
        }

        private void finish() {
            if (!end()) {
                return;
            }
            if (world.scenario.way != Way.ASYNC) {
                stepWorker();
                return;
            }
            RuntimeException failure = node.deliveries.failureOf(leases.get(0).message);
            if (failure != null) {
                stage.completeExceptionally(failure);
            } else {
                stage.complete(null);
            }
        }

        /** Returns false if it had ended before. */
        private boolean end() {
            if (over) {
                return false;
            }
            over = true;
            running--;
            for (Lease lease : leases) {
                world.reachIf(!node.engine.speaksFor(lease.owned), Coverage.CALL_OUTLIVED_PARTITION);
                runningByLane.remove(lease.message.sent.lane(), this);
            }
            return true;
        }
    }
}
