/** Pull, StreamingPull, acks and the couriers that push and export, as calls on the library's subscribers. */
@NullMarked
package dev.sluice.server.delivery;

import org.jspecify.annotations.NullMarked;
