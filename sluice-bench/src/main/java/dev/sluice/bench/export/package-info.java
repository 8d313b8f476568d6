/** The workloads of export subscriptions. */
@NullMarked
package dev.sluice.bench.export;

import org.jspecify.annotations.NullMarked;
