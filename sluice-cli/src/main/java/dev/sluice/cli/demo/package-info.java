/** {@code sluice demo}: a checked run on a broker of its own. */
@NullMarked
package dev.sluice.cli.demo;

import org.jspecify.annotations.NullMarked;
