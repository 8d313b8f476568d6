/** The Pub/Sub v1 API on Kafka. {@link dev.sluice.server.SluiceServer} is the only public API; the packages below it are layers, each using only those after it: transport, monitor, admin, delivery, topic, catalog, kafka, api, filter. */
@NullMarked
package dev.sluice.server;

import org.jspecify.annotations.NullMarked;
