/** gRPC and REST on one port. */
@NullMarked
package dev.sluice.server.transport;

import org.jspecify.annotations.NullMarked;
