/** What is stored about a partition, and its formats. */
@NullMarked
package dev.sluice.internal.checkpoint;

import org.jspecify.annotations.NullMarked;
