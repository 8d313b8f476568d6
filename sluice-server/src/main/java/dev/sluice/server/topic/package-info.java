/** Finds the Kafka topic behind a topic name, and publishes to it. */
@NullMarked
package dev.sluice.server.topic;

import org.jspecify.annotations.NullMarked;
