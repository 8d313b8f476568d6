package dev.sluice.internal.sim;

import static dev.sluice.internal.sim.World.MS;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.Ordering;
import dev.sluice.internal.config.ClientConfig;
import dev.sluice.internal.config.Settings;
import dev.sluice.internal.engine.EngineConfig;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** The shape of one run. Each seed leaves many features out, because faults that are always on hide one another. */
final class Scenario {
    enum Way {
        HANDLER,
        ASYNC,
        MANUAL,
        BATCH,
        POLL,
        EXACTLY_ONCE,
        TRANSACTIONAL
    }

    enum Order {
        KEY,
        PARTITION,
        FUNCTION,
        NONE
    }

    enum Feature {
        CRASHES,
        REBALANCES,
        CLOSES,
        FREEZES,
        FAILING_COMMITS,
        LATE_COMMITS,
        DAMAGED_COMMITS,
        FAILING_SPILLS,
        FAILING_READS,
        MARKERS,
        COMPACTION,
        RETENTION,
        TRUNCATION,
        SEEKS,
        REDRIVES,
        COMMANDS,
        FAILING_HANDLERS,
        SLOW_HANDLERS,
        STUCK_KEYS,
        HANGING_CALLS,
        DEAD_LETTERS,
        KILLERS,
        PAUSES,
        CONCURRENCY_CHANGES,
        RATE_LIMIT,
        FILTER,
        BYTE_LIMIT,
        MEMORY_SHORTAGES,
        OUTAGES,
        DEFERRALS,
        DELAY,
        NOT_BEFORE,
        KEY_RATE_LIMIT,
        FATAL_FAILURES
    }

    /** The broker's limit on one commit. Every partition's record holds the group's name, so a long name reaches it. */
    static final int MAX_COMMIT_BYTES = 9_500;

    final Way way;
    final Order order;
    final Set<Feature> features = EnumSet.noneOf(Feature.class);
    final int partitions;
    final int processes;
    final int keys;
    final int messages;
    final int concurrency;
    final int fetchSize;
    final int metadataLimit;
    final long readAhead;
    final long lease;
    final boolean consumerProtocol;

    /** Commits do not block, and are answered later, as by a server's store. */
    final boolean answersLater;

    /** Calls take microseconds, so that jobs are leased ahead. */
    final boolean quick;

    /** The dependency is down for long, with so many keys at work that no message may be dead-lettered. */
    final boolean longOutage;

    /** The stuck keys put their messages off and do not fail them. */
    final boolean stuckDefer;

    final long keyInterval;
    final EngineConfig engineConfig;
    final Settings settings;
    final ClientConfig config;

    Scenario(World world, long seed) {
        // Three corners are too rare to come by chance, so a few runs aim at each.
        // In one, so many workers are busy that the key with the longest backlog gets a dedicated one.
        boolean crowded = world.chance(0.02);
        // In another, a redriven message is ready while a later one of its key is blamed for a crash.
        boolean redrivenKillers = !crowded && world.chance(0.05);
        longOutage = !crowded && !redrivenKillers && world.chance(0.04);
        way = crowded ? Way.HANDLER : redrivenKillers ? Way.BATCH : world.oneOf(Way.values());
        order = crowded || longOutage || world.chance(0.5) ? Order.KEY : world.oneOf(Order.values());
        for (Feature feature : Feature.values()) {
            if (world.chance(feature == Feature.KILLERS ? 0.12 : feature.compareTo(Feature.DELAY) >= 0 ? 0.15 : 0.45)) {
                features.add(feature);
            }
        }
        if (redrivenKillers) {
            features.retainAll(Set.of(Feature.MARKERS, Feature.FAILING_HANDLERS));
            features.addAll(Set.of(Feature.KILLERS, Feature.REDRIVES));
        }
        if (longOutage) {
            features.retainAll(Set.of(Feature.MARKERS, Feature.CRASHES, Feature.REBALANCES, Feature.CLOSES));
        }
        if (crowded) {
            without(Feature.KEY_RATE_LIMIT);
        }
        if (world.sabotage == Sabotage.COORDINATOR_IS_NOT_ASKED) {
            features.retainAll(Set.of(Feature.MARKERS));
            features.addAll(Set.of(Feature.FREEZES, Feature.REBALANCES));
        }
        leaveOutWhatNoPromiseCovers();
        partitions = crowded || redrivenKillers ? 1 : world.oneOf(1, 2, 3);
        processes = world.oneOf(1, 2, 3);
        keys = crowded || longOutage ? 300 : redrivenKillers ? 1 : world.oneOf(2, 5, 12, 40);
        messages = longOutage ? 600 : crowded ? 400 : world.oneOf(20, 80, 200);
        concurrency = crowded ? 80 : world.oneOf(1, 3, 8);
        fetchSize = crowded ? 200 : world.oneOf(2, 6, 16);
        metadataLimit = has(Feature.COMMANDS) ? world.oneOf(300, 4096) : world.oneOf(70, 100, 4096);
        readAhead = crowded || longOutage ? 1_000_000 : world.oneOf(1, 2_000, 6_000, 20_000, 1_000_000);
        lease = world.oneOf(300, 1_000) * MS;
        consumerProtocol = world.chance(0.5);
        answersLater = seed % 4 == 3;
        quick = !crowded && world.chance(0.3);
        stuckDefer = has(Feature.DEFERRALS) && world.chance(0.3);
        keyInterval = has(Feature.KEY_RATE_LIMIT) ? world.oneOf(5, 60) * MS : 0;
        long outageLimit = world.sabotage == Sabotage.OUTAGES_USE_ATTEMPTS
                ? 0
                : longOutage ? 3_600_000 : world.oneOf(0, 2_000, 10_000);
        engineConfig = new EngineConfig(
                world.oneOf(5, 200) * MS,
                1_000 * MS,
                redrivenKillers
                        ? 4
                        : has(Feature.DEAD_LETTERS) || longOutage ? world.oneOf(1, 2, 4) : Integer.MAX_VALUE,
                order == Order.PARTITION,
                way == Way.EXACTLY_ONCE,
                has(Feature.KILLERS) || world.chance(0.5),
                new EngineConfig.Policy(outageLimit * MS, has(Feature.DELAY) ? world.oneOf(30, 2_500) : 0, keyInterval),
                new EngineConfig.Sizes(
                        redrivenKillers ? 1 : world.oneOf(1, 4, 16),
                        crowded || longOutage ? 1_000 : world.oneOf(3, 12, 1_000),
                        world.oneOf(2, 4, 32),
                        world.oneOf(1, 8, 100),
                        world.oneOf(3, 1_000),
                        world.oneOf(2, 50, 1_000) * MS,
                        world.oneOf(3, 8),
                        world.oneOf(20, 1_000) * MS,
                        world.oneOf(4, 1_000)));
        settings = settings(world);
        config = new ClientConfig(settings);
    }

    private Settings settings(World world) {
        Settings made = new Settings(world.chance(0.1) ? "g".repeat(5_000) : "g");
        made.kafka.put("bootstrap.servers", "localhost:1");
        made.kafka.put("group.protocol", consumerProtocol ? "consumer" : "classic");
        made.topics = List.of("orders");
        made.concurrency = concurrency;
        made.maxMessages = concurrency * (way == Way.BATCH ? Handlers.BATCH : 1) + world.oneOf(0, 10);
        made.maxBytes = has(Feature.BYTE_LIMIT) ? 300 : Long.MAX_VALUE;
        made.lease = Duration.ofNanos(lease);
        made.drainTimeout = Duration.ofMillis(world.oneOf(0, 50, 2_000));
        made.deadLetterTopic = "dead";
        made.exactlyOnce = way == Way.EXACTLY_ONCE;
        made.transactional = way == Way.TRANSACTIONAL;
        made.filter = has(Feature.FILTER) ? record -> world.messageOf(record).sent != null : null;
        made.ordering = ordering(world);
        made.delay = Duration.ofMillis(engineConfig.policy().delayMillis());
        made.notBefore = has(Feature.NOT_BEFORE) ? Waiting::notBefore : null;
        made.ratePerKey = 1e9 / keyInterval;
        made.deadLetterOn = List.of(Deliveries.Fatal.class);
        return made;
    }

    private Ordering ordering(World world) {
        if (world.sabotage == Sabotage.ALL_KEYS_SHARE_A_LANE || world.sabotage == Sabotage.READER_IGNORES_KEYS) {
            return world.sabotage == Sabotage.READER_IGNORES_KEYS ? Ordering.NONE : Ordering.PARTITION;
        }
        return switch (order) {
            case KEY -> Ordering.KEY;
            case PARTITION -> Ordering.PARTITION;
            case FUNCTION ->
                Ordering.by("tenant", record -> world.messageOf(record).sent.key.getBytes(UTF_8));
            case NONE -> Ordering.NONE;
        };
    }

    private void leaveOutWhatNoPromiseCovers() {
        if (isStrict()) {
            // These halt the partition, or undo a commit that Kafka confirmed.
            without(Feature.DAMAGED_COMMITS, Feature.TRUNCATION, Feature.LATE_COMMITS);
        }
        if (has(Feature.TRUNCATION)) {
            // After these no leader epoch is known, and without one Kafka cannot show that a log was cut.
            without(Feature.SEEKS, Feature.REDRIVES, Feature.COMMANDS, Feature.RETENTION);
        }
        if (has(Feature.DAMAGED_COMMITS)) {
            // A partition whose report is lost skips the commands that it has not had.
            without(Feature.COMMANDS);
        }
        if (has(Feature.KILLERS)) {
            // The search needs its notes stored, and gives up on telling a slow message from a deadly one.
            features.add(Feature.DEAD_LETTERS);
            without(Feature.FAILING_SPILLS, Feature.DAMAGED_COMMITS, Feature.LATE_COMMITS, Feature.HANGING_CALLS);
        }
        if (way != Way.HANDLER && way != Way.ASYNC) {
            // A hanging call rightly keeps the rest of its batch.
            without(Feature.HANGING_CALLS);
        }
    }

    private void without(Feature... unwanted) {
        features.removeAll(Set.of(unwanted));
    }

    boolean has(Feature feature) {
        return features.contains(feature);
    }

    boolean isPolled() {
        return way == Way.POLL || way == Way.EXACTLY_ONCE;
    }

    boolean isStrict() {
        return way == Way.EXACTLY_ONCE || way == Way.TRANSACTIONAL;
    }

    @Override
    public String toString() {
        return "%s by %s, %d partitions, %d processes, concurrency %d, read-ahead %d, %s, %s"
                .formatted(way, order, partitions, processes, concurrency, readAhead, features, engineConfig);
    }
}
