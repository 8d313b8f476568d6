/** The benchmarks of the subscriber library, its ceilings and its peers. */
@NullMarked
package dev.sluice.bench.library;

import org.jspecify.annotations.NullMarked;
