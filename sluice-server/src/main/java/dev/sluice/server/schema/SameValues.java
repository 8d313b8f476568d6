package dev.sluice.server.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Whether two revisions have decoded the same values from one message. */
final class SameValues {
    private SameValues() {}

    /** A field that only one of them has must be null, or hold a value for which {@code unset} is true. */
    static boolean test(@Nullable Object one, @Nullable Object other, Predicate<Object> unset) {
        if (one instanceof Map<?, ?> ones && other instanceof Map<?, ?> others) {
            return maps(ones, others, unset);
        } else if (one instanceof List<?> ones && other instanceof List<?> others) {
            return lists(ones, others, unset);
        } else if (one instanceof BigDecimal a && other instanceof BigDecimal b) {
            return a.compareTo(b) == 0;
        } else if (one instanceof EnumValue a && other instanceof EnumValue b) {
            return a.name().equals(b.name());
        } else if (one instanceof byte[] || other instanceof byte[]) {
            return Arrays.equals(bytes(one), bytes(other));
        }
        return Objects.equals(widened(one), widened(other));
    }

    private static boolean maps(Map<?, ?> ones, Map<?, ?> others, Predicate<Object> unset) {
        Map<Object, @Nullable Object> unmatched = new HashMap<>(others);
        for (Map.Entry<?, ?> entry : ones.entrySet()) {
            Object value = entry.getValue();
            boolean same = unmatched.containsKey(entry.getKey())
                    ? test(value, unmatched.remove(entry.getKey()), unset)
                    : value == null || unset.test(value);
            if (!same) {
                return false;
            }
        }
        return unmatched.values().stream().allMatch(value -> value == null || unset.test(value));
    }

    private static boolean lists(List<?> ones, List<?> others, Predicate<Object> unset) {
        boolean same = ones.size() == others.size();
        for (int i = 0; same && i < ones.size(); i++) {
            same = test(ones.get(i), others.get(i), unset);
        }
        return same;
    }

    private static byte @Nullable [] bytes(@Nullable Object value) {
        return value instanceof String text ? text.getBytes(UTF_8) : value instanceof byte[] bytes ? bytes : null;
    }

    private static @Nullable Object widened(@Nullable Object value) {
        return value instanceof Integer number ? (Object) number.longValue() : value;
    }
}
