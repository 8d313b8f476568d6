package dev.sluice.server;

import dev.sluice.embedded.EmbeddedKafka;
import java.time.Duration;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** Gives tests a {@link Pubsub} parameter. One server and broker serve them all, so each test makes its own resources. */
final class SharedServer implements ParameterResolver {
    private record Running(EmbeddedKafka kafka, SluiceServer server, Pubsub pubsub) implements AutoCloseable {
        @Override
        public void close() {
            pubsub.close();
            server.close();
            kafka.close();
        }
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == Pubsub.class
                || parameter.getParameter().getType() == EmbeddedKafka.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        Running running = context.getRoot()
                .getStore(Namespace.GLOBAL)
                .getOrComputeIfAbsent(Running.class, key -> start(), Running.class);
        return parameter.getParameter().getType() == Pubsub.class ? running.pubsub() : running.kafka();
    }

    static SluiceServer.Builder on(EmbeddedKafka kafka) {
        return SluiceServer.builder().kafka(kafka.bootstrapServers()).port(0).drainTimeout(Duration.ZERO);
    }

    private static Running start() {
        EmbeddedKafka kafka = EmbeddedKafka.start();
        SluiceServer server = on(kafka).start();
        return new Running(kafka, server, new Pubsub(server.endpoint()));
    }
}
