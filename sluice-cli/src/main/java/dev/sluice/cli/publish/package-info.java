/** {@code sluice publish}: from lines to confirmed Kafka records. */
@NullMarked
package dev.sluice.cli.publish;

import org.jspecify.annotations.NullMarked;
