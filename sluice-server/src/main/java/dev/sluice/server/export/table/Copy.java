package dev.sluice.server.export.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.server.export.table.Table.Column;
import dev.sluice.server.export.table.Table.Row;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;

/** One COPY to PostgreSQL: binary for the types of the standard layout, and text, which the server parses, for any other. */
final class Copy {
    private static final Set<String> BINARY = Set.of("bytea", "text", "varchar", "json", "jsonb", "timestamptz");
    /** The signature, no flags and no extension. */
    private static final byte[] HEADER = HexFormat.of().parseHex("5047434f50590aff0d0a000000000000000000");

    private static final long SECONDS_TO_2000 = 946_684_800;
    private static final int CHUNK = 64 << 10;

    private final CopyIn copy;
    private ByteBuffer buffer = ByteBuffer.allocate(CHUNK);

    private Copy(CopyIn copy) {
        this.copy = copy;
    }

    static void write(CopyManager manager, Table table, List<Column> columns, List<Row> rows) throws SQLException {
        boolean binary = columns.stream().allMatch(column -> BINARY.contains(column.declared()));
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
                    room(bytes.length + 5)
                            .putInt(bytes.length + 1)
                            .put((byte) 1)
                            .put(bytes);
                } else {
                    room(bytes.length + 4).putInt(bytes.length).put(bytes);
                }
            }
        }
    }

    private void text(Row row) throws SQLException {
        for (int i = 0; i < row.values().length; i++) {
            Object value = row.values()[i];
            byte[] bytes = (value == null ? "\\N" : escape(Values.text(value))).getBytes(UTF_8);
            room(bytes.length + 1).put(bytes).put((byte) (i + 1 < row.values().length ? '\t' : '\n'));
        }
    }

    private static String escape(String text) {
        return text.replace("\\", "\\\\")
                .replace("\t", "\\t")
                .replace("\n", "\\n")
                .replace("\r", "\\r");
    }

    private ByteBuffer room(int bytes) throws SQLException {
        if (buffer.remaining() < bytes) {
            flush();
            buffer = buffer.capacity() < bytes ? ByteBuffer.allocate(bytes) : buffer;
        }
        return buffer;
    }

    private void flush() throws SQLException {
        copy.writeToCopy(buffer.array(), 0, buffer.position());
        buffer.clear();
    }
}
