package dev.sluice.internal.engine;

/** A message that has used up its attempts, and is to be written to the dead-letter topic. */
public record PendingDeadLetter(LaneEntry entry, int attempts, String error) {}
