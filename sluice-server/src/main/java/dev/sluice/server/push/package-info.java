/** Push subscriptions: the requests, their pace, their tokens, and where they may go. */
@NullMarked
package dev.sluice.server.push;

import org.jspecify.annotations.NullMarked;
