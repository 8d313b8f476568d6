/** The rules of the Pub/Sub API as pure functions: names, defaults, ranges, masks, pages and errors. */
@NullMarked
package dev.sluice.server.api;

import org.jspecify.annotations.NullMarked;
