/** What every benchmark shares: workloads, contenders, targets, the broker and the report. */
@NullMarked
package dev.sluice.bench.harness;

import org.jspecify.annotations.NullMarked;
