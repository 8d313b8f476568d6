package dev.sluice.server.monitor;

import dev.sluice.Description;
import dev.sluice.SluiceException;
import dev.sluice.Status;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Fields;
import dev.sluice.server.proto.DiagnoseResponse;
import dev.sluice.server.proto.Health;
import dev.sluice.server.proto.SubscriptionKind;
import dev.sluice.server.proto.SubscriptionRequest;
import dev.sluice.server.proto.SubscriptionStatus;
import dev.sluice.server.proto.Summary;
import dev.sluice.server.subscriber.SubscriberRegistry;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reports a subscription's status and the doctor's diagnosis. The calls block, and change nothing. */
public final class StatusReporter {
    private static final Logger LOG = LoggerFactory.getLogger(StatusReporter.class);

    private final SubscriptionLookup lookup;
    private final HealthCache health;
    private final DeadLetterAdmin letters;
    private final SubscriberRegistry registry;

    public StatusReporter(
            SubscriptionLookup lookup, HealthCache health, DeadLetterAdmin letters, SubscriberRegistry registry) {
        this.lookup = lookup;
        this.health = health;
        this.letters = letters;
        this.registry = registry;
    }

    public SubscriptionStatus status(SubscriptionRequest request) {
        Assessment assessment = assess(lookup.named(request.getSubscription()));
        Observation seen = assessment.seen();
        SubscriptionStatus.Builder response = SubscriptionStatus.newBuilder()
                .setSummary(assessment.summary())
                .setProblem(assessment.problem())
                .setActive(seen.isRunning())
                .setBacklog(seen.backlog())
                .setOldestUnackedAge(Fields.toProto(seen.oldestUnackedAge()))
                .setServerTime(Fields.toProto(seen.at()))
                .setPaused(seen.description().filter(Description::paused).isPresent())
                .setTopicDeleted(seen.isTopicDeleted())
                .setDetached(seen.target().isDetached())
                .setDeadLetterTopic(seen.target()
                        .entry()
                        .map(entry -> entry.settings().getDeadLetterPolicy().getDeadLetterTopic())
                        .or(seen::libraryDeadLetterTopic)
                        .orElse(""));
        letters.addTo(response, seen);
        seen.live().ifPresent(live -> addCounters(response, live));
        seen.outage()
                .ifPresent(outage -> response.getOutageBuilder()
                        .setSince(Fields.toProto(outage.since()))
                        .setError(outage.error()));
        seen.stuckKeys()
                .forEach(key -> response.addStuckKeysBuilder()
                        .setKey(key.key())
                        .setTopic(key.partition().topic())
                        .setPartition(key.partition().partition())
                        .setOffset(key.offset())
                        .setAttempts(key.attempts())
                        .setLastError(key.lastError())
                        .setBacklog(key.backlog())
                        .setNeedsAction(key.needsAction()));
        if (seen.target().kind() == SubscriptionKind.LIBRARY) {
            seen.partitions()
                    .forEach(partition -> response.addPartitionsBuilder()
                            .setTopic(partition.id().topic())
                            .setPartition(partition.id().partition())
                            .setMember(partition.member().orElse(""))
                            .setBacklog(partition.backlog())
                            .setLag(partition.lag()));
        }
        return response.build();
    }

    private static void addCounters(SubscriptionStatus.Builder response, SubscriberRegistry.Live live) {
        Status status = live.status();
        response.setCountersSince(Fields.toProto(live.since()))
                .setOutstanding(status.outstanding())
                .setParkedKeys(status.parkedKeys())
                .setAcked(status.counts().acked())
                .setNacked(status.counts().nacked())
                .setLapsed(status.counts().lapsed())
                .setRecalled(status.counts().recalled())
                .setDeadLettered(status.counts().deadLettered());
    }

    public DiagnoseResponse diagnose(SubscriptionRequest request) {
        TargetSubscription target = lookup.named(request.getSubscription());
        try {
            target.entry().ifPresent(entry -> registry.commit(entry.resource()));
        } catch (SluiceException | IllegalStateException e) {
            // A subscriber that cannot commit needs the doctor most, and its status says why.
            LOG.debug("{} is diagnosed from an earlier commit", target.name(), e);
        }
        Assessment assessment = assess(target);
        Summary summary = assessment.summary();
        if (summary.getHealth() == Health.UNKNOWN) {
            // A caller that reads only needs_action would take an answer for good news.
            throw ApiException.unavailable(summary.getReason());
        }
        DiagnoseResponse.Builder response = DiagnoseResponse.newBuilder()
                .setSummary(summary)
                .setBacklog(summary.getBacklog())
                .setProblem(assessment.problem())
                .setNeedsAction(summary.getHealth() == Health.NEEDS_ACTION)
                .addAllFindings(assessment.findings());
        if (summary.getBacklog() > 0) {
            response.setOldestUnackedAge(summary.getOldestUnackedAge());
        }
        return response.build();
    }

    /** It throws if there is nothing to tell, since a backlog of zero would be false. */
    private Assessment assess(TargetSubscription target) {
        Assessment assessment = health.assess(target);
        if (!assessment.seen().isMeasured() && assessment.summary().getHealth() == Health.UNKNOWN) {
            throw ApiException.unavailable(assessment.summary().getReason());
        }
        return assessment;
    }
}
