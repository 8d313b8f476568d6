/** Who a caller is, and what they may do. */
@NullMarked
package dev.sluice.server.access;

import org.jspecify.annotations.NullMarked;
