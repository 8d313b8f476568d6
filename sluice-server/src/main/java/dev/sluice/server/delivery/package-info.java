/** Pull, StreamingPull and acks, as calls on the library's subscribers. */
@NullMarked
package dev.sluice.server.delivery;

import org.jspecify.annotations.NullMarked;
