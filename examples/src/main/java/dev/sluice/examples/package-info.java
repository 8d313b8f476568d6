/** A small program for each way to take messages. */
@NullMarked
package dev.sluice.examples;

import org.jspecify.annotations.NullMarked;
