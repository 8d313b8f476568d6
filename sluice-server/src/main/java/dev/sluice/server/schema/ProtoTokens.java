package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import java.io.ByteArrayOutputStream;

/** Splits .proto text into tokens as protoc does. It always stands on one token. */
final class ProtoTokens {
    private static final int LONGEST_NUMBER = 1000;
    private static final String ESCAPES = "abfnrtv";
    private static final String ESCAPED = "\007\b\f\n\r\t\013";

    private final String text;
    private int previousEnd;
    private int start;
    private int position;
    private Kind kind = Kind.END;
    private String token = "";
    private ByteString quoted = ByteString.EMPTY;

    enum Kind {
        WORD,
        NUMBER,
        STRING,
        SYMBOL,
        END
    }

    ProtoTokens(String text) {
        this.text = text;
        next();
    }

    boolean at(Kind wanted) {
        return kind == wanted;
    }

    boolean at(String wanted) {
        return token.equals(wanted);
    }

    /** Whether nothing stands between this token and the one before. */
    boolean touchesPrevious() {
        return start == previousEnd;
    }

    /** Steps over the token if it is this word or symbol. */
    boolean take(String wanted) {
        boolean found = at(wanted);
        if (found) {
            next();
        }
        return found;
    }

    void expect(String wanted) {
        if (!take(wanted)) {
            throw expected("'" + wanted + "'");
        }
    }

    String expect(Kind wanted, String description) {
        if (!at(wanted)) {
            throw expected(description);
        }
        return next();
    }

    /** One string, or several in a row, which are joined. */
    ByteString string() {
        if (!at(Kind.STRING)) {
            throw expected("a string");
        }
        ByteString joined = ByteString.EMPTY;
        for (; at(Kind.STRING); next()) {
            joined = joined.concat(quoted);
        }
        return joined;
    }

    IllegalArgumentException expected(String description) {
        return error("expected " + description + ", but found " + (at(Kind.END) ? "the end" : Mismatch.quote(token)));
    }

    IllegalArgumentException error(String problem) {
        long line = 1 + text.chars().limit(start).filter(c -> c == '\n').count();
        int column = start - text.lastIndexOf('\n', start - 1);
        return new IllegalArgumentException("schema.proto:" + line + ":" + column + ": " + problem);
    }

    /** Steps to the next token, and gives the one that it has left. */
    String next() {
        String left = token;
        previousEnd = position;
        skipSpace();
        start = position;
        char first = charAt(position);
        if (position == text.length()) {
            kind = Kind.END;
        } else if (isDigit(first) || (first == '.' && isDigit(charAt(position + 1)))) {
            kind = Kind.NUMBER;
            skipNumber();
        } else if (isWordPart(first)) {
            kind = Kind.WORD;
            while (isWordPart(charAt(position))) {
                position++;
            }
        } else if (first == '"' || first == '\'') {
            kind = Kind.STRING;
            quoted = readQuoted(first);
        } else {
            kind = Kind.SYMBOL;
            position += Character.charCount(text.codePointAt(position));
        }
        token = text.substring(start, position);
        return left;
    }

    private void skipSpace() {
        while (position < text.length()) {
            if (Character.isWhitespace(text.charAt(position))) {
                position++;
            } else if (text.startsWith("//", position)) {
                int end = text.indexOf('\n', position);
                position = end < 0 ? text.length() : end;
            } else if (text.startsWith("/*", position)) {
                int end = text.indexOf("*/", position + 2);
                if (end < 0) {
                    start = position;
                    throw error("the comment has no end");
                }
                position = end + 2;
            } else {
                return;
            }
        }
    }

    private void skipNumber() {
        boolean hex = text.regionMatches(true, start, "0x", 0, 2);
        for (position++; ; position++) {
            char next = charAt(position);
            boolean sign = !hex && (next == '+' || next == '-') && Character.toLowerCase(charAt(position - 1)) == 'e';
            if (!isWordPart(next) && next != '.' && !sign) {
                break;
            }
        }
        if (position - start > LONGEST_NUMBER) {
            throw error("a number may have at most " + LONGEST_NUMBER + " characters");
        }
    }

    private ByteString readQuoted(char quote) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        position++;
        for (int next = readQuotedCharacter(); next != quote; next = readQuotedCharacter()) {
            if (next == '\\') {
                readEscape(bytes);
            } else {
                write(next, bytes);
            }
        }
        return ByteString.copyFrom(bytes.toByteArray());
    }

    private int readQuotedCharacter() {
        if (position == text.length()) {
            throw error("the string has no end");
        }
        int next = text.codePointAt(position);
        position += Character.charCount(next);
        return next;
    }

    private void readEscape(ByteArrayOutputStream bytes) {
        if (charAt(position) >= '0' && charAt(position) <= '7') {
            bytes.write((int) readDigits(8, 3));
            return;
        }
        int letter = readQuotedCharacter();
        switch (letter) {
            case 'x', 'X' -> bytes.write((int) readDigits(16, 2));
            case 'u', 'U' -> {
                long point = readDigits(16, letter == 'u' ? 4 : 8);
                if (point >= Character.MIN_HIGH_SURROGATE
                        && point <= Character.MAX_HIGH_SURROGATE
                        && text.startsWith("\\u", position)) {
                    position += 2;
                    point = Character.toCodePoint((char) point, (char) readDigits(16, 4));
                }
                if (point < 0 || point > Character.MAX_CODE_POINT) {
                    throw error("the string has an escape that is no character");
                }
                write((int) point, bytes);
            }
            default -> write(ESCAPES.indexOf(letter) < 0 ? letter : ESCAPED.charAt(ESCAPES.indexOf(letter)), bytes);
        }
    }

    private long readDigits(int radix, int most) {
        int first = position;
        while (position < first + most && Character.digit(charAt(position), radix) >= 0) {
            position++;
        }
        if (position == first) {
            throw error("the string has an escape with no digits");
        }
        return Long.parseLong(text, first, position, radix);
    }

    private static void write(int codePoint, ByteArrayOutputStream bytes) {
        bytes.writeBytes(Character.toString(codePoint).getBytes(UTF_8));
    }

    private char charAt(int index) {
        return index < text.length() ? text.charAt(index) : ' ';
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }

    private static boolean isWordPart(char c) {
        return isDigit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    }
}
