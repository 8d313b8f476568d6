package dev.sluice.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.Burials.Burial;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;

/** What the engine counts stays right when it drops work that is under way. */
class AccountingTest {
    private final SteppedSubscriber subscriber = new SteppedSubscriber();

    @Test
    void aLetterWhoseWriteHangsTakesNoRoomOnceItsPartitionHasLeft() {
        subscriber.readAhead = 100_000;
        subscriber.maxAttempts = 1;
        subscriber.fails = offset -> true;
        subscriber.writesDeadLetters = false;
        subscriber.publish("a", 30_000);
        subscriber.publish("b", 30_000);
        subscriber.start();
        subscriber.run(1_000);
        Burials burials = subscriber.engine.burials;
        List<Burial> hung = burials.take();
        assertThat(hung).hasSize(1);

        subscriber.stop();
        subscriber.engine.assign(SteppedSubscriber.ID, subscriber.stored);
        subscriber.run(5_000);
        assertThat(burials.take()).hasSize(1);

        burials.end(hung.get(0), true);
        subscriber.run(5_000);
        assertThat(burials.take()).as("the room is given back only once").isEmpty();
    }

    @Test
    void whatIsReadAgainIsCountedOnce() {
        subscriber.start();
        Intake intake = subscriber.engine.intake;
        Partition partition = subscriber.engine.partition(SteppedSubscriber.ID);
        for (int reads = 0; reads < 2; reads++) {
            Fetched stretch = new Fetched(partition, 0, 4, -1);
            stretch.add(new ConsumerRecord<>("orders", 0, 0, null, new byte[1]), null, false);
            stretch.expire(1);
            stretch.expire(2);
            stretch.countFiltered(3);
            intake.offer(stretch);
            intake.readAgainLater(partition);
        }
        assertThat(subscriber.status().counts().lostToRetention()).isEqualTo(2);
        assertThat(subscriber.status().counts().filtered()).isEqualTo(1);

        assertThat(intake.expire(partition, 0, 3)).isEqualTo(1);
        assertThat(subscriber.status().counts().lostToRetention()).isEqualTo(3);
    }
}
