/** The threads that hand the engine's messages to the application. */
@NullMarked
package dev.sluice.internal.dispatch;

import org.jspecify.annotations.NullMarked;
