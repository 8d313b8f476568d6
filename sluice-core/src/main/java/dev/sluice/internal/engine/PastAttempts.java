package dev.sluice.internal.engine;

/** What is remembered of an unacked message while it is not in memory. */
record PastAttempts(int failed, Suspicion suspicion) {}
