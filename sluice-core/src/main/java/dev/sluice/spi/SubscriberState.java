package dev.sluice.spi;

import java.util.Optional;

/**
 * The figures that a program steers a subscriber by. Unlike a {@link dev.sluice.Status}, they are cheap to get.
 *
 * @param ended whether the subscriber has stopped, by request or because it failed
 * @param fault what is wrong with the subscriber, if anything is
 * @param outstanding how many messages are delivered and not yet settled
 * @param intakeBlocked whether reading is paused, as {@link dev.sluice.Status#intakePaused} says
 * @param awaitsCommit whether some messages can go out only after the next commit
 * @param waiting the backlog without the outstanding messages
 */
public record SubscriberState(
        boolean ended,
        Optional<String> fault,
        int outstanding,
        long outstandingBytes,
        long bufferedBytes,
        long deadLettered,
        boolean intakeBlocked,
        boolean awaitsCommit,
        long waiting) {}
