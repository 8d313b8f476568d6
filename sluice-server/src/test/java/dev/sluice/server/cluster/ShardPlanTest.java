package dev.sluice.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.server.proto.GroupServer;
import dev.sluice.server.proto.GroupServer.Phase;
import dev.sluice.server.proto.ServerAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ShardPlanTest {
    private static final int SHARDS = 12;

    private final Map<String, GroupServer> reports = new TreeMap<>();

    @Test
    void aNewcomerGetsNothingUntilItsSettingsAreComparedAndTheHoldersHaveLetGo() {
        join("b");
        assertThat(rebalance().get("b").getShardsList()).hasSize(SHARDS);

        join("a");
        Map<String, GroupServer> roster = rebalance();
        assertThat(roster.get("a").getPhase()).isEqualTo(Phase.JOINING);
        assertThat(roster.get("b").getPlannedList()).hasSize(SHARDS);

        roster = rebalance();
        assertThat(roster.get("a").getShardsList()).isEmpty();
        assertThat(roster.get("b").getShardsList()).hasSize(SHARDS);
        assertThat(roster.get("b").getPlannedList()).containsExactly(0, 1, 2, 3, 4, 5);

        assertThat(rebalance().get("a").getShardsList()).containsExactly(6, 7, 8, 9, 10, 11);
    }

    @Test
    void aServerThatWasOutOfTheGroupKeepsNoClaim() {
        join("a");
        rebalance();
        GroupServer frozen = Objects.requireNonNull(reports.remove("a"));
        join("b");
        rebalance();

        reports.put("a-again", frozen);
        Map<String, GroupServer> roster = rebalance();
        assertThat(roster.get("b").getShardsList()).hasSize(SHARDS);
        assertThat(roster.get("a-again").getShardsList()).isEmpty();
        assertThat(roster.get("a-again").getPhase()).isEqualTo(Phase.JOINING);
    }

    @Test
    void asServersComeAndGoTheShardsEvenOutAndNoMoreMoveThanMust() {
        Random random = new Random(1);
        Map<String, GroupServer> before = Map.of();
        for (int round = 0; round < 500; round++) {
            boolean joins = reports.size() < 2 || (reports.size() < 14 && random.nextBoolean());
            if (joins) {
                join("s" + round);
            } else {
                reports.remove(List.copyOf(reports.keySet()).get(random.nextInt(reports.size())));
            }
            rebalance();
            rebalance();
            Map<String, GroupServer> after = rebalance();

            assertThat(after.values().stream().flatMap(server -> server.getShardsList().stream()))
                    .hasSize(SHARDS)
                    .doesNotHaveDuplicates();
            int least = SHARDS / after.size();
            for (GroupServer server : after.values()) {
                assertThat(server.getShardsCount()).isBetween(least, least + 1);
                GroupServer earlier = before.get(server.getMemberId());
                if (earlier != null) {
                    GroupServer larger = joins ? earlier : server;
                    GroupServer smaller = joins ? server : earlier;
                    assertThat(larger.getShardsList().containsAll(smaller.getShardsList()))
                            .isTrue();
                }
            }
            before = after;
        }
    }

    @Test
    void aNamesShardNeverChanges() {
        assertThat(Stream.of("orders", "billing", "é")
                        .map(id -> GroupView.shardOf("projects/p/subscriptions/" + id, SHARDS)))
                .containsExactly(8, 10, 4);
    }

    private void join(String memberId) {
        reports.put(
                memberId,
                GroupServer.newBuilder()
                        .setAddress(ServerAddress.newBuilder().setHostAndPort(memberId))
                        .build());
    }

    /** Afterwards each server has compared its settings, and let go of what is not planned for it. */
    private Map<String, GroupServer> rebalance() {
        Map<String, GroupServer> roster = new HashMap<>();
        for (GroupServer server : ShardPlan.roster(reports, SHARDS)) {
            roster.put(server.getMemberId(), server);
            List<Integer> kept = server.getShardsList().stream()
                    .filter(server.getPlannedList()::contains)
                    .toList();
            reports.put(
                    server.getMemberId(),
                    server.toBuilder()
                            .setPhase(Phase.SERVING)
                            .clearShards()
                            .addAllShards(kept)
                            .build());
        }
        return roster;
    }
}
