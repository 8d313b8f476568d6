/** What the exports to tables and to files have in common. */
@NullMarked
package dev.sluice.server.sink.export;

import org.jspecify.annotations.NullMarked;
