/** What every command shares: its streams, progress, log, exit status, failures, and the reading of values. */
@NullMarked
package dev.sluice.cli.terminal;

import org.jspecify.annotations.NullMarked;
