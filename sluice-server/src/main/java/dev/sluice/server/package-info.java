/** The Pub/Sub v1 API on Kafka. {@link dev.sluice.server.SluiceServer} is the only public API. The packages below it are layers, which {@code docs/architecture.md} lists. */
@NullMarked
package dev.sluice.server;

import org.jspecify.annotations.NullMarked;
