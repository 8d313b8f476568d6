/** Tells from what Kafka holds what is wrong with a subscription. */
@NullMarked
package dev.sluice.internal.doctor;

import org.jspecify.annotations.NullMarked;
