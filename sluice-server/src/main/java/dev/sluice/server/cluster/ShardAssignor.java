package dev.sluice.server.cluster;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import dev.sluice.server.proto.GroupRoster;
import dev.sluice.server.proto.GroupServer;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor;
import org.apache.kafka.common.Cluster;
import org.apache.kafka.common.Configurable;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries each server's report to the group's leader, and the leader's {@link ShardPlan} back to all. It is public only because
 * Kafka's consumer constructs it.
 *
 * <p>To the consumer this is an eager assignor, whose revocations the server ignores. The plan itself is cooperative. Kafka's
 * cooperative protocol would have a server close a shard inside a callback, during which its other shards could not be confirmed.
 */
public final class ShardAssignor implements ConsumerPartitionAssignor, Configurable {
    /** The consumer's setting whose value is the {@link Membership}. */
    static final String MEMBERSHIP = "sluice.membership";

    private static final Logger LOG = LoggerFactory.getLogger(ShardAssignor.class);

    private @Nullable Membership membership;

    @Override
    public void configure(Map<String, ?> settings) {
        membership = (Membership) settings.get(MEMBERSHIP);
    }

    @Override
    public String name() {
        return "sluice-shards";
    }

    @Override
    public ByteBuffer subscriptionUserData(Set<String> topics) {
        return ByteBuffer.wrap(membership().beginRebalance().toByteArray());
    }

    @Override
    public GroupAssignment assign(Cluster metadata, GroupSubscription group) {
        Map<String, GroupServer> reports = new HashMap<>();
        Map<String, Assignment> assignments = new HashMap<>();
        group.groupSubscription().forEach((memberId, subscription) -> {
            assignments.put(memberId, new Assignment(List.of()));
            parse(GroupServer.parser(), subscription.userData())
                    .filter(membership()::isGenuine)
                    .ifPresentOrElse(
                            report -> reports.put(memberId, report),
                            () -> LOG.warn(
                                    "A member of group {} is not a server of this service, and gets no shard",
                                    GroupMember.GROUP));
        });
        List<GroupServer> servers = ShardPlan.roster(reports, membership().shards());
        byte[] roster = GroupRoster.newBuilder().addAllServers(servers).build().toByteArray();
        for (GroupServer server : servers) {
            List<TopicPartition> partitions =
                    server.getShardsList().stream().map(ShardLog::partition).toList();
            assignments.put(server.getMemberId(), new Assignment(partitions, ByteBuffer.wrap(roster)));
        }
        return new GroupAssignment(assignments);
    }

    @Override
    public void onAssignment(Assignment assignment, ConsumerGroupMetadata member) {
        membership()
                .endRebalance(
                        parse(GroupRoster.parser(), assignment.userData()).orElse(GroupRoster.getDefaultInstance()),
                        member);
    }

    private Membership membership() {
        return Objects.requireNonNull(membership);
    }

    private static <M> Optional<M> parse(Parser<M> parser, @Nullable ByteBuffer userData) {
        try {
            return userData == null ? Optional.empty() : Optional.of(parser.parseFrom(userData.duplicate()));
        } catch (InvalidProtocolBufferException e) {
            return Optional.empty();
        }
    }
}
