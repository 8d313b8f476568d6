package dev.sluice.server.schema;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.UUID;
import org.apache.avro.LogicalType;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;

/** What Avro's logical types mean. Publish, the exports and the comparison of revisions all ask here. */
final class AvroLogical {
    /** Writing a number as text takes more than linear time. */
    private static final int MOST_DIGITS = 1000;

    private static final int BITS_PER_DIGIT = 4;
    private static final String CONNECT_NAME = "connect.name";

    private AvroLogical() {}

    /** Says what the type's values stand for, or is empty if they stand for themselves. */
    static String meaning(Schema schema) {
        LogicalType logical = schema.getLogicalType();
        if (logical instanceof LogicalTypes.Decimal decimal) {
            return "decimal(" + decimal.getPrecision() + ", " + decimal.getScale() + ")";
        } else if (logical != null) {
            return logical.getName();
        }
        boolean whole = schema.getType() == Schema.Type.INT || schema.getType() == Schema.Type.LONG;
        String name = whole ? schema.getProp(CONNECT_NAME) : null;
        return name == null ? "" : name;
    }

    /** Refuses an int or a long that stands for nothing. */
    static void check(Schema schema, long value) {
        LogicalType logical = schema.getLogicalType();
        if (logical instanceof LogicalTypes.TimeMillis) {
            timeOfDay(value, ChronoUnit.MILLIS);
        } else if (logical instanceof LogicalTypes.TimeMicros) {
            timeOfDay(value, ChronoUnit.MICROS);
        }
    }

    static boolean isDecimal(Schema schema) {
        LogicalType logical = schema.getLogicalType();
        return logical instanceof LogicalTypes.Decimal || logical instanceof LogicalTypes.BigDecimal;
    }

    /** Refuses bytes that stand for nothing. */
    static void check(Schema schema, byte[] value) {
        if (isDecimal(schema)) {
            convert(schema, value);
        }
    }

    /** What an int or a long stands for. */
    static Object convert(Schema schema, Number number) {
        LogicalType logical = schema.getLogicalType();
        if (logical == null) {
            return number;
        }
        long value = number.longValue();
        return switch (logical.getName()) {
            case "date" -> LocalDate.ofEpochDay(value);
            case "time-millis" -> timeOfDay(value, ChronoUnit.MILLIS);
            case "time-micros" -> timeOfDay(value, ChronoUnit.MICROS);
            case "timestamp-millis" -> Instant.EPOCH.plus(value, ChronoUnit.MILLIS);
            case "timestamp-micros" -> Instant.EPOCH.plus(value, ChronoUnit.MICROS);
            case "timestamp-nanos" -> Instant.EPOCH.plus(value, ChronoUnit.NANOS);
            case "local-timestamp-millis" -> local(value, ChronoUnit.MILLIS);
            case "local-timestamp-micros" -> local(value, ChronoUnit.MICROS);
            case "local-timestamp-nanos" -> local(value, ChronoUnit.NANOS);
            default -> number;
        };
    }

    /** What bytes or a fixed stand for. */
    static Object convert(Schema schema, byte[] value) {
        LogicalType logical = schema.getLogicalType();
        if (logical instanceof LogicalTypes.Decimal type) {
            return decimal(value, type.getScale(), Math.min(type.getPrecision(), MOST_DIGITS));
        } else if (logical instanceof LogicalTypes.BigDecimal) {
            ByteCursor in = new ByteCursor(value);
            return decimal(in.bytes(in.zigzag()), in.zigzag(), MOST_DIGITS);
        } else if (logical instanceof LogicalTypes.Duration) {
            ByteCursor in = new ByteCursor(value);
            return "P" + in.fixed(Integer.BYTES) + "M" + in.fixed(Integer.BYTES) + "DT"
                    + BigDecimal.valueOf(in.fixed(Integer.BYTES), 3) + "S";
        } else if (logical instanceof LogicalTypes.Uuid) {
            ByteBuffer halves = ByteBuffer.wrap(value);
            return new UUID(halves.getLong(), halves.getLong()).toString();
        }
        return value;
    }

    private static LocalDateTime local(long value, ChronoUnit unit) {
        return LocalDateTime.ofInstant(Instant.EPOCH.plus(value, unit), ZoneOffset.UTC);
    }

    private static LocalTime timeOfDay(long value, ChronoUnit unit) {
        long nanos = unit.getDuration().toNanos();
        if (value < 0 || value > LocalTime.MAX.toNanoOfDay() / nanos) {
            throw new Mismatch("is " + value + ", which is not a time of day");
        }
        return LocalTime.ofNanoOfDay(value * nanos);
    }

    private static BigDecimal decimal(byte[] value, long scale, int digits) {
        if (value.length == 0) {
            throw new Mismatch("is empty, which is not a decimal");
        }
        BigInteger unscaled = new BigInteger(value);
        BigDecimal decimal = new BigDecimal(unscaled, (int) scale);
        // Counting the digits of a huge number is slow, so its bits are counted first.
        if (unscaled.bitLength() > BITS_PER_DIGIT * digits
                || decimal.precision() > digits
                || scale > digits
                || scale < -digits) {
            throw new Mismatch("is a decimal of more than " + digits + " digits");
        }
        return decimal;
    }
}
