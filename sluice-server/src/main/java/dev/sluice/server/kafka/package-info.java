/** What the server asks of Kafka directly. A Kafka topic is called a log here, to tell it from a Pub/Sub topic. */
@NullMarked
package dev.sluice.server.kafka;

import org.jspecify.annotations.NullMarked;
