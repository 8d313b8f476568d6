/** The library's subscribers that this server runs: when each starts and stops, and its share of the memory. */
@NullMarked
package dev.sluice.server.subscriber;

import org.jspecify.annotations.NullMarked;
