/**
 * The {@code sluice} command. Each kind of subcommand has a package, and {@code terminal} and {@code kafka} hold what
 * they share. Printing the help loads every class that has picocli's annotations, so those classes leave the work, and
 * the libraries that it needs, to other classes.
 */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
