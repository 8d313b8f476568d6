package dev.sluice.server.pull;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Receipt;
import java.util.Base64;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.apache.kafka.common.TopicPartition;

class AckIdsTest {
    private static final AckIds IDS = new AckIds(7, "log");

    @Property(tries = 2000, seed = "1")
    void anIdGivesBackItsReceiptToItsOwnSubscriptionOnly(
            @ForAll("deliveries") AckIds.Parsed delivery, @ForAll int incarnation) {
        String id = idOf(delivery);
        assertThat(id).matches("A[A-Za-z0-9_-]{1,73}");
        assertThat(IDS.decode(id)).isEqualTo(delivery);
        assertThat(new AckIds(incarnation, "log").decode(id)).isEqualTo(incarnation == 7 ? delivery : null);
    }

    @Property(tries = 20_000, seed = "2")
    void aDamagedIdNeverNamesAnotherDelivery(
            @ForAll("deliveries") AckIds.Parsed delivery, @ForAll @IntRange(max = 2) int cut, @ForAll Random random) {
        StringBuilder id = new StringBuilder(idOf(delivery));
        int at = random.nextInt(id.length());
        id.replace(at, at + cut, random.nextBoolean() ? "" : String.valueOf((char) random.nextInt(32, 130)));
        assertThat(IDS.decode(id.toString())).isIn(null, delivery);
    }

    @Property(tries = 20_000, seed = "3")
    void noiseIsRefused(@ForAll @Size(max = 70) byte[] noise) {
        assertThat(IDS.decode(new String(noise, UTF_8))).isNull();
        assertThat(IDS.decode("AQEB" + Base64.getUrlEncoder().withoutPadding().encodeToString(noise)))
                .isNull();
    }

    @Provide
    Arbitrary<AckIds.Parsed> deliveries() {
        Arbitrary<Long> any = Arbitraries.longs();
        return Combinators.combine(any, Arbitraries.integers().greaterOrEqual(0), any, any, any)
                .as((epoch, partition, offset, lane, token) -> new AckIds.Parsed(
                        epoch, new Receipt(new TopicPartition("log", partition), offset, lane, token)));
    }

    private static String idOf(AckIds.Parsed delivery) {
        return IDS.encode(delivery.epoch(), delivery.receipt()).toStringUtf8();
    }
}
