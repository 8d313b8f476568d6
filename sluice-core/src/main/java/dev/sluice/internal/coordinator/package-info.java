/** Keeps the engine in step with Kafka: it follows the group, loads and commits checkpoints, fetches, and writes dead letters. It knows Kafka and the clock only through ports. */
@NullMarked
package dev.sluice.internal.coordinator;

import org.jspecify.annotations.NullMarked;
