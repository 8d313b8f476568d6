/** The {@code sluice} command: a class for each subcommand, and what they share. */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
