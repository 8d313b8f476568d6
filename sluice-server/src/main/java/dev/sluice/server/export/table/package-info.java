/** Export to a table: each message becomes exactly one row. */
@NullMarked
package dev.sluice.server.export.table;

import org.jspecify.annotations.NullMarked;
