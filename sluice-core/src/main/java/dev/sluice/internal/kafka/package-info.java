/** The threads that connect the engine to Kafka. */
@NullMarked
package dev.sluice.internal.kafka;

import org.jspecify.annotations.NullMarked;
