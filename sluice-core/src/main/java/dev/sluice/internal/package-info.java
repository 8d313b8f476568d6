/** Puts a subscriber together and runs it. Nothing in or below this package is public API. */
@NullMarked
package dev.sluice.internal;

import org.jspecify.annotations.NullMarked;
