/**
 * The delivery state of one subscriber, as a state machine with no thread, socket or clock. {@link
 * dev.sluice.internal.engine.Engine} is the only way in. The other public types are values and handles that pass through it.
 *
 * <p>A part calls only the parts that its constructor is given, and each field is written by one class. {@code LayersTest}
 * checks both. {@code docs/architecture.md} has the glossary.
 */
@NullMarked
package dev.sluice.internal.engine;

import org.jspecify.annotations.NullMarked;
