package dev.sluice.server.sink.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.server.sink.table.Table.Column;
import dev.sluice.server.sink.table.Table.Row;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;

/** One COPY to PostgreSQL: binary for the types of the standard layout, and text, which the server parses, for any other. */
final class Copy {
    private static final Pattern BINARY =
            Pattern.compile("bytea|text|character varying(\\(\\d+\\))?|jsonb?|timestamp(\\(\\d\\))? with time zone");
    /** The signature, no flags and no extension. */
    private static final byte[] HEADER = HexFormat.of().parseHex("5047434f50590aff0d0a000000000000000000");

    private static final HexFormat HEX = HexFormat.of();
    private static final byte[] NULL = {'\\', 'N'};
    private static final byte[] HEX_PREFIX = {'\\', '\\', 'x'};
    private static final long SECONDS_TO_2000 = 946_684_800;
    private static final int CHUNK = 64 << 10;

    private final CopyIn copy;
    private final ByteBuffer buffer = ByteBuffer.allocate(CHUNK);

    private Copy(CopyIn copy) {
        this.copy = copy;
    }

    static void write(CopyManager manager, Table table, List<Column> columns, List<Row> rows) throws SQLException {
        boolean binary = columns.stream()
                .allMatch(column -> BINARY.matcher(column.declared()).matches());
        CopyIn in = manager.copyIn(
                "COPY " + table.sql() + Table.list(columns) + " FROM STDIN" + (binary ? " (FORMAT binary)" : ""));
        Copy copy = new Copy(in);
        if (binary) {
            copy.room(HEADER.length).put(HEADER);
            for (Row row : rows) {
                copy.binary(row);
            }
            copy.room(2).putShort((short) -1);
        } else {
            for (Row row : rows) {
                copy.text(row);
            }
        }
        copy.flush();
        in.endCopy();
    }

    private void binary(Row row) throws SQLException {
        room(2).putShort((short) row.values().length);
        for (int i = 0; i < row.values().length; i++) {
            Object value = row.values()[i];
            if (value == null) {
                room(4).putInt(-1);
            } else if (value instanceof Instant time) {
                room(12).putInt(8)
                        .putLong((time.getEpochSecond() - SECONDS_TO_2000) * 1_000_000 + time.getNano() / 1000);
            } else {
                byte[] bytes = value instanceof byte[] raw ? raw : ((String) value).getBytes(UTF_8);
                if (row.columns().get(i).declared().equals("jsonb")) {
                    // Its format has a version.
                    room(5).putInt(bytes.length + 1).put((byte) 1);
                } else {
                    room(4).putInt(bytes.length);
                }
                put(bytes);
            }
        }
    }

    private void text(Row row) throws SQLException {
        for (int i = 0; i < row.values().length; i++) {
            Object value = row.values()[i];
            if (value == null) {
                put(NULL);
            } else if (value instanceof byte[] bytes) {
                putHex(bytes);
            } else {
                putEscaped(Values.text(value).getBytes(UTF_8));
            }
            room(1).put((byte) (i + 1 < row.values().length ? '\t' : '\n'));
        }
    }

    private void putHex(byte[] bytes) throws SQLException {
        put(HEX_PREFIX);
        for (byte next : bytes) {
            room(2).put((byte) HEX.toHighHexDigit(next)).put((byte) HEX.toLowHexDigit(next));
        }
    }

    private void putEscaped(byte[] text) throws SQLException {
        int from = 0;
        for (int i = 0; i < text.length; i++) {
            char escape =
                    switch (text[i]) {
                        case '\\' -> '\\';
                        case '\t' -> 't';
                        case '\n' -> 'n';
                        case '\r' -> 'r';
                        default -> 0;
                    };
            if (escape != 0) {
                put(text, from, i);
                room(2).put((byte) '\\').put((byte) escape);
                from = i + 1;
            }
        }
        put(text, from, text.length);
    }

    private void put(byte[] bytes) throws SQLException {
        put(bytes, 0, bytes.length);
    }

    private void put(byte[] bytes, int from, int to) throws SQLException {
        for (int at = from; at < to; at += CHUNK) {
            int length = Math.min(CHUNK, to - at);
            room(length).put(bytes, at, length);
        }
    }

    private ByteBuffer room(int bytes) throws SQLException {
        if (buffer.remaining() < bytes) {
            flush();
        }
        return buffer;
    }

    private void flush() throws SQLException {
        copy.writeToCopy(buffer.array(), 0, buffer.position());
        buffer.clear();
    }
}
