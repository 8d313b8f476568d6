/** Export to a table: each message becomes exactly one row. */
@NullMarked
package dev.sluice.server.sink.table;

import org.jspecify.annotations.NullMarked;
