/** The real Kafka broker in process, for tests and for running Sluice without a cluster. */
@NullMarked
package dev.sluice.embedded;

import org.jspecify.annotations.NullMarked;
