package dev.sluice.server.sink.file;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.base.Utf8;
import com.google.pubsub.v1.CloudStorageConfig;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes the names of a subscription's files by Google's rules. Each is a plain path below its bucket. */
final class FileNames {
    private static final String FIELD = "cloud_storage_config.";
    private static final String DEFAULT_FORMAT = "YYYY-MM-DDThh:mm:ss+00:00";
    private static final Pattern BUCKET = Pattern.compile("[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]");
    private static final Pattern TOKEN = Pattern.compile("YYYY|YY|MM|DD|hh|mm|ss|T|Z|\\+00:00|[-_:/]");
    private static final Map<String, String> PATTERNS =
            Map.of("YYYY", "uuuu", "YY", "uu", "MM", "MM", "DD", "dd", "hh", "HH", "mm", "mm", "ss", "ss");
    private static final CharMatcher SEPARATOR = CharMatcher.anyOf("-_:/");
    private static final CharMatcher FORBIDDEN = CharMatcher.javaIsoControl().or(CharMatcher.is('\\'));
    private static final int LONGEST_NAME = 1024;
    private static final int LONGEST_STEP = 255;

    private final CloudStorageConfig config;
    private final DateTimeFormatter time;

    /** Refuses settings that would make a bad name. */
    FileNames(CloudStorageConfig config) {
        if (!BUCKET.matcher(config.getBucket()).matches()) {
            throw invalid(
                    FIELD + "bucket",
                    "must be 3 to 222 lower-case letters, digits and ._- with a letter or digit at each end, and no gs://");
        }
        this.config = config;
        String format = config.getFilenameDatetimeFormat();
        Fields.atMostBytes(FIELD + "filename_datetime_format", format.length(), LONGEST_NAME);
        time = formatter(format.isEmpty() ? DEFAULT_FORMAT : format);
        String sample = next(Instant.EPOCH);
        String field = FIELD + "filename_prefix, filename_datetime_format and filename_suffix";
        Fields.atMostBytes(field, Utf8.encodedLength(sample), LONGEST_NAME);
        for (String step : Splitter.on('/').split(sample)) {
            if (Set.of("", ".", "..").contains(step)
                    || FORBIDDEN.matchesAnyOf(step)
                    || Utf8.encodedLength(step) > LONGEST_STEP) {
                throw invalid(
                        field,
                        "must make a path whose parts are 1 to 255 bytes long, are not . or .., and hold no backslash"
                                + " or control character");
            }
        }
    }

    String next(Instant now) {
        return config.getFilenamePrefix()
                + time.format(now)
                + HexFormat.of().toHexDigits(UUID.randomUUID().getLeastSignificantBits())
                + config.getFilenameSuffix();
    }

    /** It ends with the separator before the random id. */
    private static DateTimeFormatter formatter(String format) {
        DateTimeFormatterBuilder builder = new DateTimeFormatterBuilder();
        List<String> used = new ArrayList<>();
        Matcher token = TOKEN.matcher(format);
        for (int at = 0; at < format.length(); at = token.end()) {
            if (!token.region(at, format.length()).lookingAt()) {
                throw badFormat();
            }
            String text = token.group();
            if (PATTERNS.containsKey(text)) {
                builder.appendPattern(PATTERNS.get(text));
            } else {
                builder.appendLiteral(text);
            }
            if (!SEPARATOR.matchesAllOf(text)) {
                used.add(text.replace("YYYY", "YY").replace("+00:00", "Z"));
            }
        }
        if (Set.copyOf(used).size() < used.size() || !used.containsAll(List.of("YY", "MM", "DD", "hh", "mm", "ss"))) {
            throw badFormat();
        }
        return builder.appendLiteral(SEPARATOR.matches(format.charAt(format.length() - 1)) ? "" : "_")
                .toFormatter(Locale.ROOT)
                .withZone(ZoneOffset.UTC);
    }

    private static ApiException badFormat() {
        return invalid(
                FIELD + "filename_datetime_format",
                "must hold YYYY (or YY), MM, DD, hh, mm and ss once each, and besides only T, Z or +00:00, and -_:/");
    }
}
