/**
 * Several servers as one service. They are the members of one Kafka consumer group, whose assignment says which server holds
 * each shard of the subscriptions. A shard's commits are records in its partition, written by a producer that the next holder
 * fences. The holder of the first shard also writes the catalogue.
 */
@NullMarked
package dev.sluice.server.cluster;

import org.jspecify.annotations.NullMarked;
