package dev.sluice.server.api;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ScheduledExecutorService;

/**
 * What a handler knows of the call it serves.
 *
 * @param executor the one thread that serves the call's connection. Nothing may block it.
 * @param timeLeft until the caller's deadline, if it set one
 */
public record Caller(ScheduledExecutorService executor, Optional<Duration> timeLeft) {}
