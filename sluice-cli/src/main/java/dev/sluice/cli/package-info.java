/**
 * The {@code sluice} command. Each kind of subcommand has a package, and {@code terminal} and {@code kafka} hold what they
 * share. The help loads every class with picocli's annotations, so those leave the work, and its libraries, to others.
 */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
