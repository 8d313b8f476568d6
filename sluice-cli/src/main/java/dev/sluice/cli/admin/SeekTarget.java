package dev.sluice.cli.admin;

import dev.sluice.Position;
import dev.sluice.cli.terminal.Converters;
import dev.sluice.spi.OperatorInput;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where a seek goes. Exactly one is given. */
final class SeekTarget {
    @Option(names = "--time", paramLabel = "TIME", description = "To this time, such as 2026-08-24T10:00:00Z.")
    @Nullable
    OffsetDateTime time;

    @Option(
            names = "--ago",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description = "To this long before now, such as 90m.")
    @Nullable
    Duration ago;

    @Option(names = "--snapshot", paramLabel = "NAME", description = "To this snapshot on a server.")
    @Nullable
    String snapshot;

    @Option(names = "--beginning", description = "To the oldest message that is kept.")
    boolean beginning;

    @Option(names = "--end", description = "Past the whole backlog, which is thereby dropped.")
    boolean end;

    /** Reads the {@code --from} of a server's subscription. */
    static SeekTarget from(Position position, RequestContext context) {
        SeekTarget target = new SeekTarget();
        target.beginning = position.equals(Position.beginning());
        target.end = position.equals(Position.end());
        if (position instanceof Position.Offset) {
            throw context.misuse("A server's subscription cannot start at an offset. Give earliest, an age or a time");
        }
        if (checked(position, context) instanceof Position.Time time) {
            target.time = time.time().atOffset(ZoneOffset.UTC);
        }
        return target;
    }

    Map<String, String> toRequest(RequestContext context) {
        if (snapshot != null) {
            return Map.of("snapshot", context.fullName("snapshots", snapshot));
        }
        if (time != null) {
            return Map.of("time", time.toInstant().toString());
        }
        return ago != null ? Map.of("ago", ResourceClient.seconds(ago)) : Map.of("edge", end ? "END" : "BEGINNING");
    }

    Position toPosition(RequestContext context) {
        if (snapshot != null) {
            throw context.misuse("--snapshot is for a server's subscriptions, and does not go with --kafka");
        }
        if (time != null) {
            return checked(Position.time(time.toInstant()), context);
        }
        return ago != null ? Position.ago(ago) : end ? Position.end() : Position.beginning();
    }

    private static Position checked(Position position, RequestContext context) {
        try {
            return OperatorInput.notInFuture(position);
        } catch (IllegalArgumentException e) {
            throw context.misuse(String.valueOf(e.getMessage()));
        }
    }
}
