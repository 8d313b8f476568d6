package dev.sluice.bench.harness;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A bound on one contender's figure: {@code atLeast("sluice", RATE, 0.65).times("loop")}, or an absolute one. */
public record Target(
        String contender,
        Figure figure,
        Sense sense,
        double bound,
        @Nullable String reference) {
    /** Which side of the bound meets the target. */
    public enum Sense {
        AT_LEAST,
        AT_MOST,
        UNDER
    }

    public static Target atLeast(String contender, Figure figure, double bound) {
        return new Target(contender, figure, Sense.AT_LEAST, bound, null);
    }

    public static Target atMost(String contender, Figure figure, double bound) {
        return new Target(contender, figure, Sense.AT_MOST, bound, null);
    }

    public static Target under(String contender, Figure figure, double bound) {
        return new Target(contender, figure, Sense.UNDER, bound, null);
    }

    /** Makes the bound a multiple of the same figure of another contender. */
    public Target times(String other) {
        return new Target(contender, figure, sense, bound, other);
    }

    List<String> contenders() {
        return reference == null ? List.of(contender) : List.of(contender, reference);
    }

    /** The figure or the ratio that the bound applies to, in each round. A ratio never mixes two rounds. */
    Sample measured(Map<String, List<Figures>> rounds) {
        List<Figures> own = Objects.requireNonNull(rounds.get(contender));
        if (reference == null) {
            return new Sample(own.stream().mapToDouble(round -> round.get(figure)));
        }
        List<Figures> other = Objects.requireNonNull(rounds.get(reference));
        // The last round is incomplete if the run was cut short.
        return new Sample(IntStream.range(0, Math.min(own.size(), other.size()))
                .mapToDouble(
                        round -> own.get(round).get(figure) / other.get(round).get(figure)));
    }

    boolean isMetBy(double measured) {
        return switch (sense) {
            case AT_LEAST -> measured >= bound;
            case AT_MOST -> measured <= bound;
            case UNDER -> measured < bound;
        };
    }

    String print(double value) {
        return reference == null
                ? figure.print(value)
                : new BigDecimal(value, new MathContext(3)).stripTrailingZeros().toPlainString() + "x";
    }

    String describe() {
        String side = sense.name().toLowerCase(Locale.ROOT).replace('_', ' ');
        return contender + ": " + figure.name() + " " + side + " " + print(bound)
                + (reference == null ? "" : " " + reference);
    }
}
