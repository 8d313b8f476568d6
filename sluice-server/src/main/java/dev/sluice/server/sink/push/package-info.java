/** Push subscriptions: the requests, their limiter, their tokens, and where they may go. */
@NullMarked
package dev.sluice.server.sink.push;

import org.jspecify.annotations.NullMarked;
