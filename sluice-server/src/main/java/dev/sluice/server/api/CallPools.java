package dev.sluice.server.api;

import java.util.concurrent.Executor;

/**
 * The threads for calls that block. Each kind has its own, so that it never waits behind a slower kind. Each pool refuses work
 * when too much is waiting.
 *
 * @param changes for calls that wait for the catalogue's lock or a subscription's
 * @param reads for calls that answer from memory, or with one question to Kafka
 * @param inspections for calls that change nothing but may take long, such as reading a backlog or parsing a schema
 * @param metrics for scrapes
 */
public record CallPools(Executor changes, Executor reads, Executor inspections, Executor metrics) {}
