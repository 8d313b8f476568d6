/** Settings, their checks, and their translation into Kafka client properties. */
@NullMarked
package dev.sluice.internal.config;

import org.jspecify.annotations.NullMarked;
