/** What the threads of one subscriber share: the lock around the engine, the clock, and word of what is wrong. */
@NullMarked
package dev.sluice.internal.hub;

import org.jspecify.annotations.NullMarked;
