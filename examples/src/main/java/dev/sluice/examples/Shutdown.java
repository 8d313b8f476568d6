package dev.sluice.examples;

import dev.sluice.Sluice;
import java.time.Duration;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.jspecify.annotations.Nullable;

/** On SIGTERM or Ctrl-C, finishes the running calls, commits them and leaves the group. Arguments: HOST:PORT TOPIC. */
public final class Shutdown {
    private Shutdown() {}

    public static void main(String[] args) throws InterruptedException {
        try (var subscriber = Sluice.subscription("shutdown")
                .kafka(args[0])
                .topics(args[1])
                .deserializers(new StringDeserializer(), new StringDeserializer())
                .closeTimeout(Duration.ofSeconds(25)) // less than the time until SIGKILL
                .start(message -> work(message.value()))) {
            Runtime.getRuntime().addShutdownHook(new Thread(subscriber::close));
            subscriber.await();
        }
    }

    private static void work(@Nullable String job) throws InterruptedException {
        System.out.println("began " + job);
        Thread.sleep(1_000);
        System.out.println("finished " + job);
    }
}
