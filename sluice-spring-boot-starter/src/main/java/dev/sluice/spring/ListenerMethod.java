package dev.sluice.spring;

import static java.util.Objects.requireNonNull;
import static org.springframework.util.Assert.isTrue;

import dev.sluice.Batch;
import dev.sluice.Delivery;
import dev.sluice.Message;
import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedParameterizedType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.MethodParameter;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotatedMethod;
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

    static final String FORMS =
            "it must take one parameter: the value, or a Message, Delivery or Batch of package dev.sluice";

    final Takes takes;
    final boolean returnsStage;
    final Class<?> keyType;
    final Class<?> valueType;

    private final Object bean;
    private final Method invocable;
    private final PayloadValidator payload;

    ListenerMethod(Object bean, Class<?> beanType, Method method, KafkaListenerSupport support) {
        this.bean = bean;
        isTrue(method.getParameterCount() == 1, FORMS);
        ResolvableType parameter = ResolvableType.forMethodParameter(method, 0, beanType);
        takes = takes(parameter.toClass());
        keyType = takes == Takes.VALUE ? Object.class : parameter.getGeneric(0).toClass();
        valueType = ClassUtils.resolvePrimitiveIfNecessary(
                (takes == Takes.VALUE ? parameter : parameter.getGeneric(1)).toClass());
        // Unlike the method itself, this has the annotations of the parameter in the methods that it overrides.
        MethodParameter annotated = new AnnotatedMethod(method).getMethodParameters()[0];
        support.refuseIgnored(beanType, method, annotated, parameter.toClass());
        payload = new PayloadValidator(marks(method, annotated), support::validator);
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
        TransactionGuard.advise(bean, beanType, method);
    }

    /** The parameter's annotations, and those on the value's type in a message or a batch. */
    private List<Annotation> marks(Method method, MethodParameter parameter) {
        List<Annotation> marks = new ArrayList<>(List.of(parameter.getParameterAnnotations()));
        if (takes != Takes.VALUE && method.getAnnotatedParameterTypes()[0] instanceof AnnotatedParameterizedType type) {
            marks.addAll(List.of(type.getAnnotatedActualTypeArguments()[1].getAnnotations()));
        }
        return marks;
    }

    private static Takes takes(Class<?> type) {
        if (type == Message.class) {
            return Takes.MESSAGE;
        }
        if (type == Delivery.class) {
            return Takes.DELIVERY;
        }
        return type == Batch.class ? Takes.BATCH : Takes.VALUE;
    }

    /**
     * Refuses a method that could return before its work is done, since its message would be acked too early and could
     * be lost.
     */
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
        List<? extends Message<?, ?>> messages =
                received instanceof Batch<?, ?> batch ? batch.messages() : List.of((Message<?, ?>) received);
        messages.forEach(message -> payload.check(message.value()));
        Message<?, ?> first = messages.get(0);
        try {
            return TransactionGuard.during(
                    first, () -> invocable.invoke(bean, takes == Takes.VALUE ? first.value() : received));
        } catch (InvocationTargetException e) {
            ReflectionUtils.rethrowException(e.getTargetException());
            throw e;
        }
    }
}
