/** The language of subscription filters. */
@NullMarked
package dev.sluice.server.filter;

import org.jspecify.annotations.NullMarked;
