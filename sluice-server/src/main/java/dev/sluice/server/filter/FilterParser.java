package dev.sluice.server.filter;

/**
 * Parses by recursive descent. The API's limit on a filter's length bounds the depth.
 *
 * <pre>
 * expression = term { "AND" term } | term { "OR" term }
 * term       = [ "NOT" | "-" ] ( test | "(" expression ")" )
 * test       = "attributes" ":" key | "attributes" "." key ( "=" | "!=" ) string
 *            | "hasPrefix" "(" "attributes" "." key "," string ")"
 * key        = word | string
 * </pre>
 */
final class FilterParser {
    private final FilterText text;

    FilterParser(FilterText text) {
        this.text = text;
    }

    Filter whole() {
        Filter filter = expression();
        if (!text.atEnd()) {
            throw text.expected("AND, OR or the end");
        }
        return filter;
    }

    private Filter expression() {
        Filter filter = term();
        boolean conjunction = text.atWord("AND");
        while (text.takeWord(conjunction ? "AND" : "OR")) {
            Filter left = filter;
            Filter right = term();
            filter = conjunction
                    ? attributes -> left.matches(attributes) && right.matches(attributes)
                    : attributes -> left.matches(attributes) || right.matches(attributes);
        }
        if (text.atWord("AND") || text.atWord("OR")) {
            throw text.expected("parentheses where AND and OR are mixed");
        }
        return filter;
    }

    private Filter term() {
        if (text.take("-") || text.takeWord("NOT")) {
            Filter negated = operand();
            return attributes -> !negated.matches(attributes);
        }
        return operand();
    }

    private Filter operand() {
        if (text.take("(")) {
            Filter inner = expression();
            text.require(")");
            return inner;
        }
        if (text.takeWord("hasPrefix")) {
            return prefixTest();
        }
        if (text.takeWord("attributes")) {
            return attributeTest();
        }
        throw text.expected("attributes, hasPrefix or (");
    }

    private Filter prefixTest() {
        text.require("(");
        text.require("attributes");
        text.require(".");
        String key = text.key();
        text.require(",");
        String prefix = text.string();
        text.require(")");
        return attributes -> {
            String value = attributes.get(key);
            return value != null && value.startsWith(prefix);
        };
    }

    private Filter attributeTest() {
        if (text.take(":")) {
            String key = text.key();
            return attributes -> attributes.containsKey(key);
        }
        if (!text.take(".")) {
            throw text.expected(". or :");
        }
        String key = text.key();
        boolean equal = text.take("=");
        if (!equal && !text.take("!=")) {
            throw text.expected("= or !=");
        }
        String value = text.string();
        return attributes -> value.equals(attributes.get(key)) == equal;
    }
}
