/** What the library needs from Kafka, the clock and threads. Production has one adapter for each, and the simulation a fake. */
@NullMarked
package dev.sluice.internal.port;

import org.jspecify.annotations.NullMarked;
