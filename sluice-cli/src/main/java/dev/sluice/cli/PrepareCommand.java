package dev.sluice.cli;

import dev.sluice.cli.terminal.CommandFailure;
import picocli.CommandLine.Command;

/** Provides only the help for {@code sluice prepare}. The start script does the work, because it needs JVM options. */
@Command(
        name = "prepare",
        description = "Make later starts quicker. Run it once after installing Sluice or Java.",
        footerHeading = "%nExample:%n",
        footer = "  sluice prepare")
final class PrepareCommand implements Runnable {
    @Override
    public void run() {
        throw new CommandFailure("Run it as 'bin/sluice prepare', with no options");
    }
}
