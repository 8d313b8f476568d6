package dev.sluice.spring;

import static org.springframework.util.Assert.isTrue;

import java.lang.annotation.Annotation;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.messaging.handler.annotation.Payload;
import org.springframework.validation.BeanPropertyBindingResult;
import org.springframework.validation.FieldError;
import org.springframework.validation.ValidationUtils;
import org.springframework.validation.Validator;
import org.springframework.validation.annotation.ValidationAnnotationUtils;

/**
 * Checks each value as {@code @Payload}, {@code @Valid} and {@code @Validated} require. An invalid value fails its
 * attempt.
 */
final class PayloadValidator {
    private final boolean required;
    private final @Nullable Validator validator;
    private final Object[] groups;

    PayloadValidator(List<Annotation> marks, Supplier<Validator> validators) {
        var payload = MergedAnnotations.from(marks.toArray(Annotation[]::new)).get(Payload.class);
        isTrue(!payload.isPresent() || payload.getString("expression").isEmpty(), "its @Payload takes no expression");
        required = payload.isPresent() && payload.getBoolean("required");
        List<Object[]> hints = marks.stream()
                .flatMap(mark -> Stream.<Object[]>ofNullable(ValidationAnnotationUtils.determineValidationHints(mark)))
                .toList();
        validator = hints.isEmpty() ? null : validators.get();
        groups = hints.stream().flatMap(Stream::of).toArray();
    }

    void check(@Nullable Object value) {
        isTrue(value != null || !required, "The message is a tombstone, which needs @Payload(required = false)");
        if (value == null || validator == null) {
            return;
        }
        var errors = new BeanPropertyBindingResult(value, "value");
        ValidationUtils.invokeValidator(validator, value, errors, groups);
        // Spring's own text quotes the rejected values, which would end up in logs and in the status.
        isTrue(
                !errors.hasErrors(),
                () -> errors.getAllErrors().stream()
                        .map(error -> (error instanceof FieldError field ? field.getField() + " " : "")
                                + (error.getDefaultMessage() == null ? error.getCode() : error.getDefaultMessage()))
                        .sorted()
                        .collect(Collectors.joining("; ", "The value is not valid: ", "")));
    }
}
