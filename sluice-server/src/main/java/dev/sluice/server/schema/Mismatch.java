package dev.sluice.server.schema;

import com.google.common.base.Ascii;

/** Says where and how a message differs from a schema. It learns the path as it passes up through the fields. */
public final class Mismatch extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final int LONGEST_QUOTE = 80;

    private final String problem;
    private String path = "";

    /** The problem reads on from a field's name. */
    Mismatch(String problem) {
        super(null, null, false, false);
        this.problem = problem;
    }

    static Mismatch unknownField(String name) {
        return new Mismatch("is not in the schema").in(name);
    }

    static Mismatch missingField(String name) {
        return new Mismatch("is missing").in(name);
    }

    static Mismatch repeatedField(String name) {
        return new Mismatch("is given twice").in(name);
    }

    static Mismatch tooDeep() {
        return new Mismatch("is nested more than " + MessageSchema.DEEPEST + " deep");
    }

    /** Cuts a user's text to fit in a message. */
    static String quote(String text) {
        return "'" + shorten(text) + "'";
    }

    static String shorten(String text) {
        return Ascii.truncate(text, LONGEST_QUOTE, "...");
    }

    String problem() {
        return problem;
    }

    Mismatch in(String field) {
        return under(shorten(field));
    }

    Mismatch at(long index) {
        return under("[" + index + "]");
    }

    private Mismatch under(String step) {
        path = path.isEmpty() || path.startsWith("[") ? step + path : step + "." + path;
        return this;
    }

    @Override
    public String getMessage() {
        return (path.isEmpty() ? "the message " : "field " + Ascii.truncate(path, 3 * LONGEST_QUOTE, "...") + " ")
                + problem;
    }
}
