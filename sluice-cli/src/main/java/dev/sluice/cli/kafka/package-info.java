/** How a command finds Kafka and logs in, and what it asks before it starts. */
@NullMarked
package dev.sluice.cli.kafka;

import org.jspecify.annotations.NullMarked;
