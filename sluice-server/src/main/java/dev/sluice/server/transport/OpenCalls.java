package dev.sluice.server.transport;

import dev.sluice.server.api.ApiException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Tracks streams and waiting pulls, so that they can be ended when their caller loses a permission. Thread-safe. */
final class OpenCalls {
    private final Set<Watch> open = ConcurrentHashMap.newKeySet();

    private record Watch(Runnable check, Consumer<ApiException> end) {}

    /** Returns what to run when the call is over. The check throws the refusal. Neither may block. */
    Runnable add(Runnable check, Consumer<ApiException> end) {
        Watch watch = new Watch(check, end);
        open.add(watch);
        return () -> open.remove(watch);
    }

    void recheck() {
        open.removeIf(OpenCalls::endIfRefused);
    }

    private static boolean endIfRefused(Watch watch) {
        try {
            watch.check().run();
            return false;
        } catch (ApiException refusal) {
            watch.end().accept(refusal);
            return true;
        }
    }
}
