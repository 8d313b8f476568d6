/** Creating, changing and deleting resources, and their upkeep. Every call here may block. */
@NullMarked
package dev.sluice.server.admin;

import org.jspecify.annotations.NullMarked;
