package dev.sluice.server.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.From;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilterTest {
    private static final Map<String, String> ATTRIBUTES =
            Map.of("name", "com", "iana.org/tag", "ja", "word", "みんな", "a-b_1", "", "q", "\"\\\n");

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ` `                                                           | true
            attributes:name                                               | true
            attributes:Name                                               | false
            attributes:a-b_1                                              | true
            attributes:"iana.org/tag"                                     | true
            attributes."iana.org/tag" = "ja"                              | true
            attributes.name="com"                                         | true
            attributes.name = "COM"                                       | false
            attributes.name != "com"                                      | false
            attributes.absent = ""                                        | false
            attributes.absent != "x"                                      | true
            hasPrefix ( attributes . name , "co" )                        | true
            hasPrefix(attributes.absent, "")                              | false
            NOT attributes:name                                           | false
            -attributes:absent                                            | true
            NOT attributes:absent AND attributes:name AND attributes:q    | true
            attributes:x OR attributes:y OR attributes:name               | true
            attributes:name AND (attributes:x OR attributes:y)            | false
            NOT(attributes:name AND attributes:x)                         | true
            attributes.word = "\\u307F\\U00003093な"                      | true
            attributes.name = "\\x63\\157m"                               | true
            attributes.q = "\\"\\\\\\n"                                   | true
            """)
    void matches(String filter, boolean expected) {
        assertThat(Filter.parse(filter).matches(ATTRIBUTES)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            attributes:a AND attributes:b OR attributes:c | parentheses where AND and OR are mixed at character 31
            attributes:a and attributes:b                 | AND, OR or the end at character 14
            NOTattributes:a                               | attributes, hasPrefix or ( at character 1
            NOT NOT attributes:a                          | attributes, hasPrefix or ( at character 5
            data = "x"                                    | attributes, hasPrefix or ( at character 1
            attributes.a                                  | = or != at character 13
            attributes.a = 'x'                            | a string in double quotes at character 16
            attributes.a = "x                             | a closing quote at character 18
            attributes.a = "\\q"                          | an escape sequence at character 18
            attributes.a = "\\U00110000"                  | an escape sequence at character 18
            attributes:                                   | an attribute's name at character 12
            (attributes:a                                 | ) at character 14
            """)
    void refuses(String filter, String expected) {
        assertThatThrownBy(() -> Filter.parse(filter)).hasMessage("expected " + expected);
    }

    /** A filter's text, and whether it matches. */
    record Sample(String text, boolean matches) {}

    @Property(tries = 3000, seed = "1")
    void anyWellFormedFilterMeansWhatItSays(@ForAll("samples") Sample sample) {
        assertThat(Filter.parse(sample.text()).matches(ATTRIBUTES)).isEqualTo(sample.matches());
    }

    @Property(tries = 20_000, seed = "2")
    void aDamagedFilterParsesOrSaysWhere(
            @ForAll("samples") Sample sample,
            @ForAll @Size(max = 4) List<@From("splices") String> splices,
            @ForAll Random random) {
        StringBuilder text = new StringBuilder(sample.text());
        for (String splice : splices) {
            int at = random.nextInt(text.length() + 1);
            text.replace(at, at + random.nextInt(3), splice);
        }
        Throwable refusal = catchThrowable(() -> Filter.parse(text.toString()).matches(ATTRIBUTES));
        if (refusal != null) {
            assertThat(refusal)
                    .isExactlyInstanceOf(IllegalArgumentException.class)
                    .hasMessageMatching("expected .* at character \\d+");
        }
    }

    @Provide
    Arbitrary<String> splices() {
        return Arbitraries.oneOf(
                Arbitraries.strings().ofMaxLength(3),
                Arbitraries.of(
                        "\\", "\"", "(", ")", "-", " OR ", " AND ", "\\u12", "\\UFFFFFFFF", "\\x", "\\777", "\uD800"));
    }

    @Provide
    Arbitrary<Sample> samples() {
        Arbitrary<Sample> tests = Combinators.combine(
                        Arbitraries.of("name", "word", "absent"), Arbitraries.of("com", "c", ""))
                .flatAs((key, value) -> Arbitraries.of(
                        new Sample("attributes:" + key, ATTRIBUTES.containsKey(key)),
                        new Sample("attributes." + key + "=\"" + value + "\"", value.equals(ATTRIBUTES.get(key))),
                        new Sample("attributes." + key + " != \"" + value + "\"", !value.equals(ATTRIBUTES.get(key))),
                        new Sample(
                                "hasPrefix(attributes." + key + ",\"" + value + "\")",
                                ATTRIBUTES.containsKey(key)
                                        && ATTRIBUTES.get(key).startsWith(value))));
        return Arbitraries.recursive(
                () -> tests,
                inner -> Combinators.combine(
                                inner, inner, Arbitraries.integers().between(0, 2))
                        .as(FilterTest::join),
                0,
                3);
    }

    private static Sample join(Sample left, Sample right, int how) {
        return switch (how) {
            case 0 -> new Sample("(" + left.text() + " AND " + right.text() + ")", left.matches() && right.matches());
            case 1 -> new Sample("(" + left.text() + " OR " + right.text() + ")", left.matches() || right.matches());
            default -> new Sample("(NOT " + left.text() + ")", !left.matches());
        };
    }
}
