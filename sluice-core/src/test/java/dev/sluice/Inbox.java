package dev.sluice;

import static dev.sluice.Eventually.SOON;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A manual handler that leaves each delivery for the test to settle. */
final class Inbox implements ManualHandler<String, String> {
    private final BlockingQueue<Delivery<String, String>> deliveries = new LinkedBlockingQueue<>();

    @Override
    public void handle(Delivery<String, String> delivery) {
        deliveries.add(delivery);
    }

    Delivery<String, String> next() throws InterruptedException {
        Delivery<String, String> delivery = deliveries.poll(SOON.toSeconds(), TimeUnit.SECONDS);
        assertThat(delivery).as("a delivery").isNotNull();
        return delivery;
    }

    /** So many deliveries, by partition and offset. */
    List<Delivery<String, String>> next(int count) throws InterruptedException {
        List<Delivery<String, String>> taken = new ArrayList<>();
        while (taken.size() < count) {
            taken.add(next());
        }
        taken.sort(Comparator.<Delivery<String, String>>comparingInt(Delivery::partition)
                .thenComparingLong(Delivery::offset));
        return taken;
    }

    void assertNothingComes() throws InterruptedException {
        assertThat(deliveries.poll(200, TimeUnit.MILLISECONDS)).isNull();
    }
}
