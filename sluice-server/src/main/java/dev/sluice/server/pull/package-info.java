/** Pull, StreamingPull and acks, as calls on the running subscribers. */
@NullMarked
package dev.sluice.server.pull;

import org.jspecify.annotations.NullMarked;
