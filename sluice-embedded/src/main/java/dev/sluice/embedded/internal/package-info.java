/** Classes that Kafka loads by name, and that are public only for that. */
@NullMarked
package dev.sluice.embedded.internal;

import org.jspecify.annotations.NullMarked;
