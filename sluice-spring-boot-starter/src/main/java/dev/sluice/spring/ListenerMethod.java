package dev.sluice.spring;

import static java.util.Objects.requireNonNull;
import static org.springframework.util.Assert.isTrue;

import dev.sluice.Batch;
import dev.sluice.Delivery;
import dev.sluice.Message;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collection;
import java.util.concurrent.CompletionStage;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.Headers;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** An annotated method: what its signature asks for, and how to call it through its bean's proxy. */
final class ListenerMethod {
    enum Takes {
        VALUE,
        MESSAGE,
        DELIVERY,
        BATCH
    }

    private static final String FORMS =
            "it must take one parameter: the value, or a Message, Delivery or Batch of package dev.sluice";

    final Takes takes;
    final boolean returnsStage;
    final Class<?> keyType;
    final Class<?> valueType;

    private final Object bean;
    private final Method invocable;

    ListenerMethod(Object bean, Class<?> beanType, Method method) {
        this.bean = bean;
        isTrue(method.getParameterCount() == 1, FORMS);
        ResolvableType parameter = ResolvableType.forMethodParameter(method, 0, beanType);
        takes = takes(parameter.toClass());
        keyType = takes == Takes.VALUE ? Object.class : parameter.getGeneric(0).toClass();
        valueType = ClassUtils.resolvePrimitiveIfNecessary(
                (takes == Takes.VALUE ? parameter : parameter.getGeneric(1)).toClass());
        isTrue(
                Arrays.stream(method.getParameterAnnotations()[0])
                        .noneMatch(mark -> mark instanceof Header || mark instanceof Headers),
                "its parameter cannot be a header: take a dev.sluice.Message, which has them");
        returnsStage = CompletionStage.class.isAssignableFrom(method.getReturnType());
        refuseEarlyAck(beanType, method);
        int modifiers = method.getModifiers();
        isTrue(
                !Modifier.isStatic(modifiers) && !Modifier.isPrivate(modifiers),
                "it must be neither static nor private");
        isTrue(
                !Modifier.isFinal(modifiers) || !AopUtils.isCglibProxy(bean),
                "it must not be final, which would bypass its bean's proxy");
        invocable = AopUtils.selectInvocableMethod(method, bean.getClass());
        ReflectionUtils.makeAccessible(invocable);
    }

    private static Takes takes(Class<?> type) {
        // What @KafkaListener reads as a record or a batch would be taken for the value's type here.
        isTrue(
                type != ConsumerRecord.class
                        && type != org.springframework.messaging.Message.class
                        && !Collection.class.isAssignableFrom(type),
                FORMS + ", not a " + type.getName());
        if (type == Message.class) {
            return Takes.MESSAGE;
        }
        if (type == Delivery.class) {
            return Takes.DELIVERY;
        }
        return type == Batch.class ? Takes.BATCH : Takes.VALUE;
    }

    /** A method that returns before its work is done, in a way that nobody waits for, would lose messages. */
    private void refuseEarlyAck(Class<?> beanType, Method method) {
        boolean single = takes == Takes.VALUE || takes == Takes.MESSAGE;
        isTrue(
                method.getReturnType() == void.class || (returnsStage && single),
                "it must return void" + (single ? " or a CompletionStage" : "") + ", not "
                        + method.getReturnType().getName());
        boolean async = AnnotatedElementUtils.hasAnnotation(method, Async.class)
                || AnnotatedElementUtils.hasAnnotation(beanType, Async.class);
        isTrue(
                !async || returnsStage || takes == Takes.DELIVERY,
                "with @Async it must return a CompletableFuture, or messages would be acked before they are handled");
    }

    /** Takes a message, a delivery or a batch. */
    void handle(Object received) throws Exception {
        call(received);
    }

    CompletionStage<?> begin(Message<?, ?> message) throws Exception {
        return (CompletionStage<?>) requireNonNull(call(message), () -> invocable.getName() + " returned null");
    }

    /** Throws what the method threw, so that the status and the dead letter name it. */
    private @Nullable Object call(Object received) throws Exception {
        try {
            return invocable.invoke(bean, takes == Takes.VALUE ? ((Message<?, ?>) received).value() : received);
        } catch (InvocationTargetException e) {
            ReflectionUtils.rethrowException(e.getTargetException());
            throw e;
        }
    }
}
