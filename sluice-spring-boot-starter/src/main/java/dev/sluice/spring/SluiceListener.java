package dev.sluice.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a bean's method the handler of a subscription. It is called from many threads at once, in order for each key.
 *
 * <p>The method takes one parameter: the value, a {@link dev.sluice.Message} or a {@link dev.sluice.Batch}. Returning
 * acks and throwing nacks. A method that takes a value or a message may instead return a {@code CompletionStage}, whose
 * outcome acks or nacks. A method that takes a {@link dev.sluice.Delivery} must settle it itself.
 *
 * <p>Every attribute may hold {@code ${placeholders}}, and an empty one means the library's default. Times are written
 * as in Spring Boot, such as {@code 500ms}. A {@link SubscriptionCustomizer} can change the other settings.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface SluiceListener {
    /** The subscription's name, which is its Kafka group id. Default: {@code spring.kafka.consumer.group-id}. */
    String subscription() default "";

    /** The topics. Each entry may name several, with commas between them. */
    String[] topics() default {};

    /** An alternative to {@link #topics}: every topic whose whole name matches. */
    String topicPattern() default "";

    /** How many calls may run at once. Default: 64. */
    String concurrency() default "";

    /**
     * Which messages are handled one after another: {@code key} (the default), {@code partition}, {@code header:NAME}
     * or {@code none}.
     */
    String ordering() default "";

    /**
     * The first and the longest delay before a retry. The delay doubles with each failure. Default: {@code {"1s",
     * "60s"}}.
     */
    String[] retry() default {};

    /** How long a message may stay unsettled. Default: an hour, or five minutes for a {@code Delivery}. */
    String lease() default "";

    /** Where a message goes once {@link #maxAttempts} have failed. Default: it is retried for ever. */
    String deadLetterTopic() default "";

    /** How many attempts a message gets. It needs a {@link #deadLetterTopic}. Default: 5. */
    String maxAttempts() default "";

    /** The most messages in a {@code Batch}. Default: 500. */
    String batchSize() default "";

    /** The longest that a {@code Batch} waits to fill. Default: 100 ms. */
    String batchWait() default "";

    /** Kafka consumer properties, each as {@code name=value}. They override those of {@code spring.kafka}. */
    String[] properties() default {};
}
