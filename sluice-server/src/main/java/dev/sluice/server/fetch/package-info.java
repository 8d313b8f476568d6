/**
 * Reads from Kafka within the memory budget.
 *
 * <p>A {@code KafkaConsumer} allocates a whole response as soon as its first bytes arrive, decompresses whatever that holds,
 * and keeps the last one until another comes. No setting bounds any of this. So this package puts a consumer together from
 * Kafka's own parts, and asks the budget before each of those steps. Those parts are not Kafka's public API, so only this
 * package may use them.
 */
@NullMarked
package dev.sluice.server.fetch;

import org.jspecify.annotations.NullMarked;
