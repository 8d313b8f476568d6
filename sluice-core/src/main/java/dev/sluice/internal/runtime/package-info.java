/** The lock around the engine, the threads, and the record of what is wrong. */
@NullMarked
package dev.sluice.internal.runtime;

import org.jspecify.annotations.NullMarked;
