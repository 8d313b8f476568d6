package dev.sluice.bench.library;

/**
 * A topic to deliver, and what to do to its messages.
 *
 * @param filtered only the marked messages are wanted
 * @param failingPercent of all attempts
 */
public record Input(Dataset topic, boolean filtered, int failingPercent) {}
