/** {@code sluice consume}: from a subscription to standard output or a shell command. */
@NullMarked
package dev.sluice.cli.consume;

import org.jspecify.annotations.NullMarked;
