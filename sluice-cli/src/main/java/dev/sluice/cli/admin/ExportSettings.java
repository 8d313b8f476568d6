package dev.sluice.cli.admin;

import dev.sluice.cli.terminal.Converters;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code subscription create} that make it an export. */
final class ExportSettings {
    private static final List<String> OF_TABLES = List.of("--use-table-schema", "--drop-unknown-fields");
    private static final List<String> OF_BOTH = List.of("--write-metadata", "--use-topic-schema");
    private static final List<String> OF_FILES = List.of(
            "--avro",
            "--file-prefix",
            "--file-suffix",
            "--file-time-format",
            "--file-max-duration",
            "--file-max-bytes",
            "--file-max-messages");

    @Option(names = "--table", paramLabel = "DATASET.TABLE", description = "Write each message as a row of this table.")
    @Nullable
    String table;

    @Option(names = "--use-table-schema", description = "Fill the columns from the fields of JSON messages.")
    boolean useTableSchema;

    @Option(
            names = "--use-topic-schema",
            description = "Write the fields of the topic's schema, to a table or to Avro.")
    boolean useTopicSchema;

    @Option(names = "--drop-unknown-fields", description = "Leave out fields that the table has no column for.")
    boolean dropUnknownFields;

    @Option(
            names = "--write-metadata",
            description = "Add each message's id, time and attributes, in a table or in Avro.")
    boolean writeMetadata;

    @Option(names = "--bucket", paramLabel = "NAME", description = "Write files in this folder of the export root.")
    @Nullable
    String bucket;

    @Option(names = "--avro", description = "Write Avro files, not text.")
    boolean avro;

    @Option(names = "--file-prefix", paramLabel = "TEXT", description = "The start of each file's name.")
    String prefix = "";

    @Option(names = "--file-suffix", paramLabel = "TEXT", description = "The end of each file's name.")
    String suffix = "";

    @Option(
            names = "--file-time-format",
            paramLabel = "FORMAT",
            description = "The time in each name, such as YYYY/MM/DD/hh_mm_ssZ.")
    String timeFormat = "";

    @Option(
            names = "--file-max-duration",
            paramLabel = "TIME",
            converter = Converters.ToDuration.class,
            description = "End a file after this long, from 1m to 10m (default: 5m).")
    @Nullable
    Duration maxDuration;

    @Option(names = "--file-max-bytes", paramLabel = "N", description = "End a file at this size, 1000 or more.")
    long maxBytes;

    @Option(names = "--file-max-messages", paramLabel = "N", description = "End a file at this many, 1000 or more.")
    long maxMessages;

    /** The fields of the subscription, as the API's JSON has them. */
    Map<String, Object> toRequest(RequestContext context) {
        require(context, OF_TABLES, table != null, "--table");
        require(context, OF_FILES, bucket != null, "--bucket");
        require(context, OF_BOTH, table != null || avro, "--table or --avro");
        Map<String, Object> request = new LinkedHashMap<>();
        if (table != null) {
            request.put(
                    "bigqueryConfig",
                    Map.of(
                            "table", table.matches("[^.:]*\\.[^.]*") ? context.project() + "." + table : table,
                            "useTableSchema", useTableSchema,
                            "useTopicSchema", useTopicSchema,
                            "dropUnknownFields", dropUnknownFields,
                            "writeMetadata", writeMetadata));
        }
        if (bucket != null) {
            Map<String, Object> config = new LinkedHashMap<>(Map.of(
                    "bucket", bucket,
                    "filenamePrefix", prefix,
                    "filenameSuffix", suffix,
                    "filenameDatetimeFormat", timeFormat,
                    "maxBytes", maxBytes,
                    "maxMessages", maxMessages));
            if (maxDuration != null) {
                config.put("maxDuration", ResourceClient.seconds(maxDuration));
            }
            if (avro) {
                config.put("avroConfig", Map.of("writeMetadata", writeMetadata, "useTopicSchema", useTopicSchema));
            }
            request.put("cloudStorageConfig", config);
        }
        return request;
    }

    private static void require(RequestContext context, List<String> options, boolean met, String needed) {
        for (String option : options) {
            if (!met && context.has(option)) {
                throw context.misuse(option, option + " needs " + needed);
            }
        }
    }
}
