/**
 * The {@code sluice} command. Each kind of subcommand has a package, and {@code terminal} and {@code kafka} hold what they
 * share. A command's help loads its classes with picocli's annotations, so those leave the work, and its libraries, to others.
 */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
