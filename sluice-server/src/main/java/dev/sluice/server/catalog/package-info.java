/** Which resources exist. It is stored in a compacted Kafka topic and read from memory. */
@NullMarked
package dev.sluice.server.catalog;

import org.jspecify.annotations.NullMarked;
