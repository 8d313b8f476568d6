package dev.sluice.server.filter;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a filter's tokens from left to right. Whitespace may stand before any of them. */
final class FilterText {
    private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}_-]+");
    private static final Pattern NUMERIC_ESCAPE =
            Pattern.compile("([0-3][0-7]{2})|[xX]\\p{XDigit}{2}|u\\p{XDigit}{4}|U00(?:0\\p{XDigit}|10)\\p{XDigit}{4}");
    private static final String ESCAPES = "abfnrtv\\\"'`?";
    private static final String ESCAPED = "\007\b\f\n\r\t\013\\\"'`?";

    private final String text;
    private int at;

    FilterText(String text) {
        this.text = text;
    }

    boolean atEnd() {
        skipSpace();
        return at == text.length();
    }

    boolean take(String symbol) {
        skipSpace();
        boolean found = text.startsWith(symbol, at);
        if (found) {
            at += symbol.length();
        }
        return found;
    }

    void require(String symbol) {
        if (!take(symbol)) {
            throw expected(symbol);
        }
    }

    boolean atWord(String word) {
        return nextWord().equals(word);
    }

    boolean takeWord(String word) {
        return atWord(word) && take(word);
    }

    String key() {
        String word = nextWord();
        if (word.isEmpty() && !text.startsWith("\"", at)) {
            throw expected("an attribute's name");
        }
        at += word.length();
        return word.isEmpty() ? string() : word;
    }

    String string() {
        if (!take("\"")) {
            throw expected("a string in double quotes");
        }
        StringBuilder value = new StringBuilder();
        while (at < text.length()) {
            char next = text.charAt(at++);
            if (next == '"') {
                return value.toString();
            }
            value.appendCodePoint(next == '\\' ? escape() : next);
        }
        throw expected("a closing quote");
    }

    IllegalArgumentException expected(String what) {
        return new IllegalArgumentException("expected " + what + " at character " + (at + 1));
    }

    private int escape() {
        Matcher number = NUMERIC_ESCAPE.matcher(text).region(at, text.length());
        if (number.lookingAt()) {
            at = number.end();
            return number.group(1) != null
                    ? Integer.parseInt(number.group(), 8)
                    : Integer.parseInt(number.group().substring(1), 16);
        }
        int simple = at < text.length() ? ESCAPES.indexOf(text.charAt(at)) : -1;
        if (simple < 0) {
            throw expected("an escape sequence");
        }
        at++;
        return ESCAPED.charAt(simple);
    }

    private String nextWord() {
        skipSpace();
        Matcher word = WORD.matcher(text).region(at, text.length());
        return word.lookingAt() ? word.group() : "";
    }

    private void skipSpace() {
        while (at < text.length() && Character.isWhitespace(text.charAt(at))) {
            at++;
        }
    }
}
