package dev.sluice.embedded;

import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives JUnit constructors, tests and lifecycle methods an {@link EmbeddedKafka} parameter. One broker serves the whole
 * test run: it starts on first use and stops after the last test, so give each test its own topic and group names.
 *
 * <pre>
 * &#64;ExtendWith(KafkaExtension.class)
 * class BillingTest {
 *     &#64;Test
 *     void chargesOnce(EmbeddedKafka kafka) { ... }
 * }
 * </pre>
 */
public final class KafkaExtension implements ParameterResolver {
    private static final ExtensionContext.Namespace NAMESPACE = ExtensionContext.Namespace.create(KafkaExtension.class);

    /** Called by JUnit. */
    public KafkaExtension() {}

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == EmbeddedKafka.class;
    }

    @Override
    public EmbeddedKafka resolveParameter(ParameterContext parameter, ExtensionContext context) {
        return context.getRoot()
                .getStore(NAMESPACE)
                .getOrComputeIfAbsent(Shared.class, key -> new Shared(EmbeddedKafka.start()), Shared.class)
                .kafka();
    }

    // JUnit closes an AutoCloseable since 5.13, and before that only a CloseableResource.
    @SuppressWarnings("deprecation")
    private record Shared(EmbeddedKafka kafka) implements AutoCloseable, ExtensionContext.Store.CloseableResource {
        @Override
        public void close() {
            kafka.close();
        }
    }
}
