/** Runs code in other JVMs. */
@NullMarked
package dev.sluice.bench.process;

import org.jspecify.annotations.NullMarked;
