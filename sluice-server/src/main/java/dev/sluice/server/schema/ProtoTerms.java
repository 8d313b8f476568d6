package dev.sluice.server.schema;

import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.TextFormat;
import dev.sluice.server.schema.ProtoTokens.Kind;
import java.math.BigInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the names, numbers and options in a .proto file's declarations. */
final class ProtoTerms {
    private static final Pattern INTEGER = Pattern.compile("0[xX](\\p{XDigit}+)|0([0-7]+)|(\\d+)");
    private static final int LONGEST_CONSTANT = 1000;

    private final ProtoTokens in;

    ProtoTerms(ProtoTokens in) {
        this.in = in;
    }

    String name() {
        return in.expect(Kind.WORD, "a name");
    }

    /** A name that may have dots, also at its start. */
    String path() {
        StringBuilder path = new StringBuilder(in.take(".") ? "." : "").append(name());
        while (in.take(".")) {
            path.append('.').append(name());
        }
        return path.toString();
    }

    /** A name or a constant that may also have hyphens, as {@code my-shop.v1} has. Stored definitions hold such. */
    String looseName() {
        if (!atNamePart()) {
            throw in.expected("a name or a value");
        }
        StringBuilder name = new StringBuilder();
        do {
            name.append(in.next());
        } while (atNamePart() && (in.touchesPrevious() || in.at(".") || name.charAt(name.length() - 1) == '.'));
        return name.toString();
    }

    private boolean atNamePart() {
        return in.at(Kind.WORD) || in.at(Kind.NUMBER) || in.at(".") || in.at("-");
    }

    int integer() {
        boolean negative = in.take("-");
        String digits = in.expect(Kind.NUMBER, "a number");
        BigInteger value = wholeNumber(digits);
        if (value == null || (negative ? value.negate() : value).bitLength() >= Integer.SIZE) {
            throw in.error(Mismatch.quote(digits) + " is not a whole number of 32 bits");
        }
        return negative ? -value.intValue() : value.intValue();
    }

    /** Skips the rest of an {@code option} statement. No such option changes what a message is. */
    void skipOption() {
        optionName();
        skipValue();
        in.expect(";");
    }

    /** Reads the options in brackets, if there are any. Only two of a field's change what a message is. */
    void options(FieldDescriptorProto.@Nullable Builder field) {
        if (!in.take("[")) {
            return;
        }
        while (!in.take("]")) {
            String name = optionName();
            if (field != null && name.equals("default")) {
                field.setDefaultValue(fallback(field));
            } else if (field != null && name.equals("json_name")) {
                field.setJsonName(constant().toStringUtf8());
            } else {
                skipValue();
            }
            if (!in.at("]")) {
                in.expect(",");
            }
        }
    }

    /** Skips from an opening bracket to the one that closes it. */
    void skipBlock() {
        int open = 0;
        do {
            if (in.at(Kind.END)) {
                throw in.expected("a closing bracket");
            }
            String token = in.next();
            open += "{[(".contains(token) ? 1 : "}])".contains(token) ? -1 : 0;
        } while (open > 0);
    }

    /** Reads up to the option's value. A custom option's name, which has brackets, is given as empty. */
    private String optionName() {
        String name = in.at("(") || in.at("[") ? "" : looseName();
        while (in.at("(") || in.at("[")) {
            skipBlock();
            if (in.touchesPrevious() ? atNamePart() : in.at(".")) {
                looseName();
            }
        }
        in.expect("=");
        return name;
    }

    private void skipValue() {
        if (in.at("{") || in.at("[") || in.at("(")) {
            skipBlock();
        } else {
            constant();
        }
    }

    private ByteString constant() {
        if (in.at(Kind.STRING)) {
            return in.string();
        }
        String sign = in.take("-") ? "-" : "";
        in.take("+");
        return ByteString.copyFromUtf8(sign + looseName());
    }

    /** The default as a descriptor holds it. */
    private String fallback(FieldDescriptorProto.Builder field) {
        ByteString value = constant();
        if (field.getType() == FieldDescriptorProto.Type.TYPE_BYTES) {
            return TextFormat.escapeBytes(value);
        }
        String text = value.toStringUtf8();
        if (field.hasTypeName() || field.getType() == FieldDescriptorProto.Type.TYPE_STRING) {
            return text;
        } else if (text.length() > LONGEST_CONSTANT) {
            throw in.error("the default of field " + field.getName() + " is too long for its type");
        }
        String sign = text.startsWith("-") ? "-" : "";
        BigInteger whole = wholeNumber(text.substring(sign.length()));
        return whole != null ? sign + whole : text.equals("-nan") ? "nan" : text;
    }

    private static @Nullable BigInteger wholeNumber(String text) {
        Matcher number = INTEGER.matcher(text);
        if (!number.matches()) {
            return null;
        } else if (number.group(1) != null) {
            return new BigInteger(number.group(1), 16);
        }
        return new BigInteger(text, number.group(2) != null ? 8 : 10);
    }
}
