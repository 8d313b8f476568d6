/** Workloads for the Pub/Sub server, beside NATS JetStream and a server that makes messages from memory. */
@NullMarked
package dev.sluice.bench.server;

import org.jspecify.annotations.NullMarked;
