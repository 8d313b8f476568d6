/** A small program for each format. */
@NullMarked
package dev.sluice.examples.formats;

import org.jspecify.annotations.NullMarked;
