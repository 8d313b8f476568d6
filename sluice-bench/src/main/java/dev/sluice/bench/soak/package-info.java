/** Subscribers and a three-broker cluster under faults, and the check of what they did. */
@NullMarked
package dev.sluice.bench.soak;

import org.jspecify.annotations.NullMarked;
