/** Adapts Kafka's clients to the ports, and runs them on a subscriber's threads. */
@NullMarked
package dev.sluice.internal.kafka;

import org.jspecify.annotations.NullMarked;
