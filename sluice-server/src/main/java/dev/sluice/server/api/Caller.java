package dev.sluice.server.api;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import java.util.function.LongPredicate;

/**
 * What a handler knows of the call it serves.
 *
 * @param executor the one thread that serves the call's connection. Nothing may block it.
 * @param timeLeft until the caller's deadline, if it set one
 * @param reserveResponse reserves memory for a response of this many bytes, and says whether there was room. Call it on
 *     the executor.
 * @param ifNeverSent takes what to do if the call ends before its response has been written
 */
public record Caller(
        ScheduledExecutorService executor,
        Optional<Duration> timeLeft,
        LongPredicate reserveResponse,
        Consumer<Runnable> ifNeverSent) {}
