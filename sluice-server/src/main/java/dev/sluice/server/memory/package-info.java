/** The one budget that requests, responses, fetches and messages take their memory from. */
@NullMarked
package dev.sluice.server.memory;

import org.jspecify.annotations.NullMarked;
