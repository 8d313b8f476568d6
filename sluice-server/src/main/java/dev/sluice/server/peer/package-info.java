/** Several servers as one service: who takes part, who owns which subscription, and the calls between them. */
@NullMarked
package dev.sluice.server.peer;

import org.jspecify.annotations.NullMarked;
