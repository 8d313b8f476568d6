/** Workloads for push subscriptions and for publishing with a schema. */
@NullMarked
package dev.sluice.bench.push;

import org.jspecify.annotations.NullMarked;
