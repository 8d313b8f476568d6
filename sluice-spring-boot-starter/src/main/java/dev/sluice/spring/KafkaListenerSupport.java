package dev.sluice.spring;

import static org.springframework.core.annotation.AnnotatedElementUtils.hasAnnotation;
import static org.springframework.util.Assert.isTrue;

import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.KafkaHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.KafkaListenerAnnotationBeanPostProcessor;
import org.springframework.kafka.annotation.KafkaListeners;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.KafkaListenerEndpointRegistrar;
import org.springframework.messaging.Message;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.Headers;
import org.springframework.messaging.handler.annotation.SendTo;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.validation.Validator;
import org.springframework.validation.beanvalidation.SpringValidatorAdapter;

/**
 * Deals with the spring-kafka features that a method may have kept from its time as a {@code @KafkaListener}. Sluice
 * uses the same validator, and refuses the features that it would otherwise ignore.
 */
record KafkaListenerSupport(BeanFactory beans) {
    private static final List<Class<?>> NOT_VALUES =
            List.of(ConsumerRecord.class, Message.class, Collection.class, Optional.class);

    /**
     * The packages of parameter types that are not a message's value: records, consumers, acknowledgments, headers and
     * metadata.
     */
    private static final List<String> PACKAGES_OF_NO_VALUE = List.of(
            "org.apache.kafka.clients.",
            "org.apache.kafka.common.header.",
            "org.springframework.kafka.",
            "org.springframework.messaging.");

    void refuseIgnored(Class<?> beanType, Method method, MethodParameter parameter, Class<?> taken) {
        // Such a type would be mistaken for the value's type, and a JSON deserializer would try to build it.
        isTrue(
                NOT_VALUES.stream().noneMatch(type -> type.isAssignableFrom(taken))
                        && PACKAGES_OF_NO_VALUE.stream().noneMatch(taken.getName()::startsWith),
                ListenerMethod.FORMS + ", not a " + taken.getName());
        var marks = MergedAnnotations.from(parameter.getParameterAnnotations());
        isTrue(
                !marks.isPresent(Header.class) && !marks.isPresent(Headers.class),
                "its parameter cannot be a header: take a dev.sluice.Message, which has them");
        isTrue(
                registrar().stream()
                        .flatMap(registrar -> registrar.getCustomMethodArgumentResolvers().stream())
                        .noneMatch(resolver -> resolver.supportsParameter(parameter)),
                "its parameter is for a custom argument resolver, which only @KafkaListener uses");
        refuseAnnotations(beanType, method);
    }

    private static void refuseAnnotations(Class<?> beanType, Method method) {
        // If the class also has a @KafkaListener, the annotations on the class and on its other methods belong to that.
        boolean alone = !inClass(beanType, KafkaListener.class) && !inClass(beanType, KafkaListeners.class);
        boolean returnsStage = CompletionStage.class.isAssignableFrom(method.getReturnType());
        Class<?> result = ResolvableType.forMethodReturnType(method)
                .as(CompletionStage.class)
                .getGeneric(0)
                .toClass();
        isTrue(
                !hasAnnotation(method, SendTo.class)
                        && !(returnsStage && hasAnnotation(beanType, SendTo.class))
                        && !Message.class.isAssignableFrom(result),
                "it sends no reply, with @SendTo or without: use a KafkaTemplate");
        for (var retry : List.of(RetryableTopic.class, DltHandler.class)) {
            isTrue(
                    !hasAnnotation(method, retry) && !(alone && inClass(beanType, retry)),
                    "@" + retry.getSimpleName() + " has no effect on it: use retry, deadLetterTopic and maxAttempts");
        }
        isTrue(
                !hasAnnotation(method, KafkaHandler.class) && !(alone && inClass(beanType, KafkaHandler.class)),
                "@KafkaHandler has no effect on it: take the values' common type, and choose in the method");
    }

    private static boolean inClass(Class<?> type, Class<? extends Annotation> annotation) {
        return hasAnnotation(type, annotation)
                || Stream.of(ReflectionUtils.getAllDeclaredMethods(type))
                        .anyMatch(method -> hasAnnotation(method, annotation));
    }

    private Optional<KafkaListenerEndpointRegistrar> registrar() {
        return Optional.ofNullable(beans.getBeanProvider(KafkaListenerAnnotationBeanPostProcessor.class)
                        .getIfUnique())
                .map(processor -> processor.getEndpointRegistrar());
    }

    /** The validator that a {@code KafkaListenerConfigurer} has set, or else the application's Bean Validation. */
    Validator validator() {
        return registrar()
                .map(KafkaListenerEndpointRegistrar::getValidator)
                .or(() -> ClassUtils.isPresent(
                                "jakarta.validation.Validator", getClass().getClassLoader())
                        ? BeanValidation.in(beans)
                        : Optional.empty())
                .orElseThrow(
                        () -> new IllegalStateException(
                                "its parameter is to be validated, but there is no validator: add spring-boot-starter-validation"));
    }

    /** This is a separate class, because the Bean Validation API may be absent. */
    private static final class BeanValidation {
        static Optional<Validator> in(BeanFactory beans) {
            return Optional.ofNullable(beans.getBeanProvider(jakarta.validation.Validator.class)
                            .getIfUnique())
                    .map(SpringValidatorAdapter::new);
        }
    }
}
