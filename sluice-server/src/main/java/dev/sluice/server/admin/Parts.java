package dev.sluice.server.admin;

import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.delivery.Feeds;
import dev.sluice.server.delivery.Ownership;
import dev.sluice.server.delivery.Subscribers;
import dev.sluice.server.kafka.Cluster;
import dev.sluice.server.schema.Schemas;
import dev.sluice.server.topic.TopicDirectory;
import java.time.Clock;

/** The lower layers, which every kind of admin call works with. */
public record Parts(
        Catalog catalog,
        Cluster cluster,
        TopicDirectory topics,
        Schemas schemas,
        Logs logs,
        Subscribers subscribers,
        Feeds feeds,
        Ownership ownership,
        Clock clock) {}
