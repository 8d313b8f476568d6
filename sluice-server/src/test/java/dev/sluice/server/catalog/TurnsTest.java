package dev.sluice.server.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class TurnsTest {
    private final Turns one = new Turns();
    private final Turns other = new Turns();

    @Test
    void ofTwoThatAskAtOnceOneGoesFirstAndThenTheOther() {
        long ticket = one.begin().orElseThrow();
        CompletableFuture<Void> oneMay = other.yieldTo(ticket);
        long later = other.begin().orElseThrow();
        CompletableFuture<Void> otherMay = one.yieldTo(later);
        assertThat(oneMay).isDone();
        assertThat(otherMay).isNotDone();

        one.granted();
        one.end();

        assertThat(otherMay).isDone();
        assertThat(one.begin().orElseThrow()).isGreaterThan(later);
    }

    @Test
    void theTurnIsKeptUntilSomebodyAsks() {
        one.begin();
        one.granted();
        one.end();
        assertThat(one.begin()).isEmpty();
        one.end();

        assertThat(one.yieldTo(other.begin().orElseThrow())).isDone();
        assertThat(one.begin()).isPresent();
    }
}
