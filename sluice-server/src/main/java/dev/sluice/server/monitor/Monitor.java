package dev.sluice.server.monitor;

import com.google.common.base.Suppliers;
import dev.sluice.server.admin.Parts;
import dev.sluice.server.api.Fields;
import dev.sluice.server.kafka.KafkaHealth;
import dev.sluice.server.proto.CallerInfo;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** The parts that serve operators, put together. */
public final class Monitor implements AutoCloseable {
    /** How often {@link #keepFresh} is to be called. */
    public static final Duration INTERVAL = HealthCache.INTERVAL;

    public final Overviews overviews;
    public final StatusReporter inspection;
    public final Peeks peeks;
    public final DeadLetterAdmin letters;
    public final Commands commands;

    private final Parts parts;
    private final String homeProject;
    private final SubscriptionObserver observer;
    private final HealthCache health;
    private final Supplier<Metrics> metrics;

    /** The executors are for work that calls wait for only briefly: scans of every subscription's health, and counts of dead letters. */
    public Monitor(Parts parts, KafkaHealth kafka, String homeProject, Executor scans, Executor counts) {
        this.parts = parts;
        this.homeProject = homeProject;
        SubscriptionLookup lookup = new SubscriptionLookup(parts, homeProject);
        observer = new SubscriptionObserver(parts);
        health = new HealthCache(parts, lookup, observer, kafka, scans);
        overviews = new Overviews(lookup, health, parts.clock());
        letters = new DeadLetterAdmin(parts, lookup, observer, new DeadLetterCounts(parts, counts));
        inspection = new StatusReporter(parts, lookup, health, letters);
        peeks = new Peeks(parts, lookup, observer);
        commands = new Commands(parts, lookup, observer);
        metrics = Suppliers.memoize(() -> new Metrics(parts, health, kafka));
    }

    /** What every caller is told about the server. Never blocks. */
    public CallerInfo.Builder callerInfo() {
        return CallerInfo.newBuilder()
                .setHomeProject(homeProject)
                .setServerTime(Fields.toProto(parts.clock().instant()));
    }

    /** In Prometheus's text format. Blocks. */
    public String metrics() {
        return metrics.get().scrape();
    }

    /** Never blocks. */
    public void keepFresh() {
        health.keepFresh();
    }

    @Override
    public void close() {
        observer.close();
    }
}
