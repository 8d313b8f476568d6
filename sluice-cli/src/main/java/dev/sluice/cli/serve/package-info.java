/** {@code sluice serve}: from flags, the environment and a YAML file to a running server. */
@NullMarked
package dev.sluice.cli.serve;

import org.jspecify.annotations.NullMarked;
