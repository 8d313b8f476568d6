/** Export to files: each message is in at least one whole file. */
@NullMarked
package dev.sluice.server.sink.file;

import org.jspecify.annotations.NullMarked;
