/** Puts a subscriber together. Nothing in or below this package is API. */
@NullMarked
package dev.sluice.internal;

import org.jspecify.annotations.NullMarked;
