package dev.sluice.internal.engine;

/**
 * Where a fetcher should be in a partition.
 *
 * @param leaderEpoch for Kafka to check that the log has not been cut below the offset, or -1
 * @param active false to keep the place, and what is already fetched, without reading on
 */
public record FetchPosition(OwnedPartition partition, long offset, int leaderEpoch, boolean active) {}
