/** What the server asks of Kafka directly. */
@NullMarked
package dev.sluice.server.kafka;

import org.jspecify.annotations.NullMarked;
