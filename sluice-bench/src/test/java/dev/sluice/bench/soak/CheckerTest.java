package dev.sluice.bench.soak;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.soak.Checker.Verdict;
import dev.sluice.bench.soak.Event.Kind;
import java.util.List;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Test;

/** Histories of one key, written as "KIND sequence process id". */
class CheckerTest {
    private static final String SENT = "SENT 0, SENT 1, ";
    private static final String HANDLED = SENT + "BEGAN 0, DONE 0, BEGAN 1, DONE 1, ";

    @Test
    void aSoundHistoryPasses() {
        assertThat(plain(SENT + "CALM, BEGAN 0, THREW 0, BEGAN 0, DONE 0, BEGAN 1, DONE 1, CALM_ENDED")
                        .passed())
                .isTrue();
        assertThat(transactional(HANDLED + "OUTPUT 0, OUTPUT 1").passed()).isTrue();
    }

    @Test
    void anEmptyHistoryDoesNotPass() {
        assertThat(plain("CALM, CALM_ENDED").passed()).isFalse();
    }

    @Test
    void aRewindAfterACrashIsARepeatAndNothingWorse() {
        Verdict verdict = plain(HANDLED + "BEGAN 0 b, DONE 0 b, BEGAN 1 b, DONE 1 b");
        assertThat(verdict.repeats()).isEqualTo(2);
        assertThat(verdict.passed()).isTrue();
    }

    @Test
    void aFrozenCallMayEndAfterAnotherProcessHasMovedOn() {
        assertThat(plain(SENT + "BEGAN 0 a, BEGAN 0 b, DONE 0 b, BEGAN 1 b, DONE 1 b, DONE 0 a")
                        .passed())
                .isTrue();
    }

    @Test
    void aMessageThatNeverSucceedsIsLost() {
        assertFails(plain(SENT + "BEGAN 0, DONE 0, BEGAN 1, THREW 1"), Verdict::lost);
    }

    @Test
    void aMessageMayNotComeAgainAfterItsAckWasConfirmed() {
        assertThat(plain(HANDLED + "CONFIRMED 0, BEGAN 1, DONE 1").passed()).isTrue();
        assertFails(plain(HANDLED + "CONFIRMED 1, BEGAN 1, DONE 1"), Verdict::afterAck);
    }

    @Test
    void aHandledMessageWithNoOutputIsLost() {
        assertFails(transactional(HANDLED + "OUTPUT 0"), Verdict::lost);
    }

    @Test
    void passingAFailedMessageIsMisordered() {
        assertFails(plain(SENT + "BEGAN 0, THREW 0, BEGAN 1, DONE 1, BEGAN 0, DONE 0"), Verdict::misordered);
    }

    @Test
    void passingAMessageThatAnotherProcessStillHandlesIsMisordered() {
        assertFails(plain(SENT + "BEGAN 0 a, BEGAN 1 b, DONE 0 a, DONE 1 b"), Verdict::misordered);
    }

    @Test
    void twoCallsOfAKeyInOneProcessAreMisordered() {
        assertFails(plain(HANDLED + "BEGAN 0, BEGAN 1, DONE 0, DONE 1"), Verdict::misordered);
    }

    @Test
    void swappedOutputIsMisordered() {
        assertFails(transactional(HANDLED + "OUTPUT 1, OUTPUT 0"), Verdict::misordered);
    }

    @Test
    void repeatedOutputFails() {
        assertFails(transactional(HANDLED + "OUTPUT 0, OUTPUT 1, OUTPUT 0"), Verdict::outputRepeats);
    }

    @Test
    void aCalmThatLeavesEarlierMessagesUndoneIsAStall() {
        assertFails(plain(SENT + "CALM, BEGAN 0, DONE 0, CALM_ENDED, BEGAN 1, DONE 1"), Verdict::stalls);
        assertFails(transactional(HANDLED + "CALM, OUTPUT 0, CALM_ENDED, OUTPUT 1"), Verdict::stalls);
    }

    @Test
    void messagesSentDuringACalmMayOutlastIt() {
        assertThat(plain("CALM, SENT 0, CALM_ENDED, BEGAN 0, DONE 0").passed()).isTrue();
    }

    @Test
    void aSubscriberThatStopsByItselfFails() {
        assertFails(plain(HANDLED + "BROKE"), Verdict::breakdowns);
    }

    @Test
    void anotherSubscriptionsWorkDoesNotCount() {
        assertThat(judge(new Checker("other", false), HANDLED).lost()).isEqualTo(2);
    }

    @Test
    void aTableNeedsOneRowForEachMessageInOrder() {
        assertThat(transactional(SENT + "ROW 0, ROW 1").passed()).isTrue();
        assertFails(transactional(SENT + "ROW 0"), Verdict::lost);
        assertFails(transactional(SENT + "ROW 1, ROW 0"), Verdict::misordered);
        assertFails(transactional(SENT + "ROW 0, ROW 1, ROW 0"), Verdict::outputRepeats);
    }

    @Test
    void aMessageThatWasPublishedTwiceMayHaveTwoRows() {
        assertThat(transactional(SENT + "ROW 0, ROW 1, ROW 0 a another-id").passed())
                .isTrue();
    }

    @Test
    void aSeekBringsBackItsMessagesAndNoOthers() {
        String sought = HANDLED + "CONFIRMED 0, CONFIRMED 1, REWOUND 1, ";

        assertThat(plain(sought + "BEGAN 1, DONE 1").passed()).isTrue();
        assertFails(plain(sought + "NOTE"), Verdict::lost);
        assertFails(plain(sought + "BEGAN 0, DONE 0, BEGAN 1, DONE 1"), Verdict::afterAck);
        assertFails(plain(sought + "BEGAN 1, DONE 1, CONFIRMED 1, BEGAN 1, DONE 1"), Verdict::afterAck);
    }

    @Test
    void aReplayMustKeepTheOrder() {
        assertFails(plain(HANDLED + "REWOUND 0, REWOUND 1, BEGAN 1, DONE 1, BEGAN 0, DONE 0"), Verdict::misordered);
    }

    @Test
    void onlyTheCalmAfterASeekWaitsForItsReplay() {
        assertThat(plain(HANDLED + "CALM, REWOUND 1, CALM_ENDED, BEGAN 1, DONE 1")
                        .passed())
                .isTrue();
        assertFails(plain(HANDLED + "REWOUND 1, CALM, CALM_ENDED, BEGAN 1, DONE 1"), Verdict::stalls);
    }

    @Test
    void aClientThatGetsNothingInACalmIsStalledWhileTheLoadFlows() {
        String calm = SENT + "CALM, BEGAN 0 a, DONE 0 a, BEGAN 1 a, DONE 1 a, CALM_ENDED";

        assertThat(judge(new Checker("group", false).serving(List.of("a")), calm)
                        .passed())
                .isTrue();
        assertFails(judge(new Checker("group", false).serving(List.of("a", "b")), calm), Verdict::stalls);
        assertThat(judge(new Checker("group", false).serving(List.of("a", "b")), "LOAD_ENDED, " + calm)
                        .passed())
                .isTrue();
    }

    @Test
    void aSubscriptionWithItsOwnTopicIsOwedNoneOfTheCommonLoad() {
        assertThat(judge(new Checker("group", false).withOwnTopic(), SENT + "NOTE")
                        .sent())
                .isZero();
    }

    @Test
    void aSubscriptionWithItsOwnTopicCanLoseItsOwnMessages() {
        var checker = new Checker("group", false).withOwnTopic();
        checker.accept(new Event(0, Kind.SENT, "group", "a", 7, 0, "id0"));

        assertFails(checker.verdict(), Verdict::lost);
    }

    private static void assertFails(Verdict verdict, ToLongFunction<Verdict> count) {
        assertThat(count.applyAsLong(verdict)).isEqualTo(1);
        assertThat(verdict.evidence()).hasSize(1);
        assertThat(verdict.passed()).isFalse();
    }

    private static Verdict plain(String history) {
        return judge(new Checker("group", false), history);
    }

    private static Verdict transactional(String history) {
        return judge(new Checker("group", true), history);
    }

    private static Verdict judge(Checker checker, String history) {
        for (String step : history.split(", ", 0)) {
            String[] words = step.split(" ", 0);
            Kind kind = Kind.valueOf(words[0]);
            int sequence = words.length > 1 ? Integer.parseInt(words[1]) : 0;
            String process = words.length > 2 ? words[2] : "a";
            checker.accept(new Event(
                    0,
                    kind,
                    kind == Kind.SENT ? Event.NONE : "group",
                    process,
                    7,
                    sequence,
                    words.length > 3 ? words[3] : "id" + sequence));
        }
        return checker.verdict();
    }
}
