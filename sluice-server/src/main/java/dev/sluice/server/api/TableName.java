package dev.sluice.server.api;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.base.Ascii;
import com.google.common.base.Utf8;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The table that a client names. */
public record TableName(String project, String dataset, String table) {
    public static final String DATASET = "[A-Za-z0-9_]{1,200}";

    /** The table in which an export keeps its own position. */
    public static final String LEDGER = "sluice_ledger";

    private static final String FIELD = "bigquery_config.table";
    private static final Pattern FORM =
            Pattern.compile("([A-Za-z0-9._:-]{1,255})[.:](" + DATASET + ")\\.([\\p{L}\\p{M}\\p{N}_ -]+)");
    /** PostgreSQL would cut a longer name short, and so find another table. */
    private static final int LONGEST = 63;

    public static TableName parse(String text) {
        Fields.atMostBytes(FIELD, text.length(), 1024);
        Matcher parts = FORM.matcher(text);
        if (!parts.matches()) {
            throw invalid(
                    FIELD,
                    "must be PROJECT.DATASET.TABLE, with letters, digits and _ in the dataset, and - or spaces too in"
                            + " the table, but is '" + text + "'");
        }
        String table = parts.group(3);
        Fields.atMostBytes(FIELD + "'s last part", Utf8.encodedLength(table), LONGEST);
        String folded = Ascii.toLowerCase(table);
        if (folded.equals(LEDGER) || folded.startsWith("sqlite_")) {
            throw invalid(FIELD, "names a table that is reserved: " + table);
        }
        return new TableName(parts.group(1), parts.group(2), table);
    }
}
