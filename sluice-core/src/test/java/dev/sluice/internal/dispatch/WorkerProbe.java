package dev.sluice.internal.dispatch;

import dev.sluice.internal.engine.RunningCall;
import dev.sluice.internal.port.StepMachine;

/** Lets the simulation see which call a worker is about to make. */
public final class WorkerProbe {
    private WorkerProbe() {}

    public static RunningCall nextCall(StepMachine worker) {
        return ((Worker) worker).job;
    }
}
