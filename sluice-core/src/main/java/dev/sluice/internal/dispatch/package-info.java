/** Hands leased messages to the application: as jobs for a pool of workers, or as the answers to polls. */
@NullMarked
package dev.sluice.internal.dispatch;

import org.jspecify.annotations.NullMarked;
