package dev.sluice.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class RevokedLeasesTest {
    @Test
    void aRevokedTokenStaysSoAndRecentOnesAreExact() {
        RevokedLeases revoked = new RevokedLeases();
        LongStream.range(1, 5000).forEach(i -> revoked.add(i * 1000));

        assertThat(LongStream.range(1, 5000)).allMatch(i -> revoked.contains(i * 1000));
        assertThat(LongStream.range(3000, 5000)).noneMatch(i -> revoked.contains(i * 1000 + 1));
        assertThat(revoked.contains(1001)).as("a token too old to tell").isTrue();
    }
}
