/** The benchmark command and its list of workloads. */
@NullMarked
package dev.sluice.bench;

import org.jspecify.annotations.NullMarked;
