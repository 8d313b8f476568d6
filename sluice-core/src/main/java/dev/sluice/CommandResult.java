package dev.sluice;

/**
 * What a command of {@link SluiceAdmin} did.
 *
 * @param partitions how many partitions it applied to
 * @param byMembers whether running members carried it out; otherwise the caller did
 * @param effect for a seek, its effect on the subscription as last committed before it; otherwise zeros
 */
public record CommandResult(int partitions, boolean byMembers, SeekEffect effect) {}
