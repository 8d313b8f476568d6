/** The state machine. It has no thread, socket or clock, and one caller at a time. */
@NullMarked
package dev.sluice.internal.engine;

import org.jspecify.annotations.NullMarked;
