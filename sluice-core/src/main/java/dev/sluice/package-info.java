/** Pub/Sub subscriptions for Kafka topics. Start at {@link dev.sluice.Sluice}. */
@NullMarked
package dev.sluice;

import org.jspecify.annotations.NullMarked;
