package dev.sluice.server.cluster;

import com.google.common.collect.Lists;
import dev.sluice.server.proto.GroupServer;
import dev.sluice.server.proto.GroupServer.Phase;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Divides the shards among the servers, evenly and with as few moves as possible.
 *
 * <p>A shard is never taken from a server that says it holds it. If it is planned for another, the holder closes its
 * subscriptions, and joins again without it. Only then is it assigned. So no other shard pauses, and no two servers hold one.
 */
final class ShardPlan {
    private ShardPlan() {}

    /** @param reports what each member said when it joined, by its member id. The roster comes back in order of rank. */
    static List<GroupServer> roster(Map<String, GroupServer> reports, int shards) {
        List<GroupServer.Builder> servers = ranked(reports);
        choosePhases(servers);
        Set<Integer> held = new HashSet<>();
        for (GroupServer.Builder server : servers) {
            List<Integer> claimed = server.getShardsList().stream().sorted().toList();
            server.clearShards().clearPlanned();
            claimed.stream()
                    .filter(shard -> shard >= 0 && shard < shards && held.add(shard))
                    .forEach(server::addShards);
        }
        plan(
                servers.stream()
                        .filter(server -> server.getPhase() == Phase.SERVING)
                        .toList(),
                shards);
        for (GroupServer.Builder server : servers) {
            server.getPlannedList().stream()
                    .filter(shard -> !held.contains(shard))
                    .forEach(server::addShards);
        }
        return servers.stream().map(GroupServer.Builder::build).toList();
    }

    /** A server that has been out of the group starts over, because others may have held its shards meanwhile. */
    private static List<GroupServer.Builder> ranked(Map<String, GroupServer> reports) {
        List<GroupServer.Builder> servers = new ArrayList<>();
        new TreeMap<>(reports)
                .forEach((memberId, report) -> servers.add(
                        memberId.equals(report.getMemberId())
                                ? report.toBuilder()
                                : GroupServer.newBuilder()
                                        .setAddress(report.getAddress())
                                        .setMemberId(memberId)
                                        .setPhase(report.getPhase() == Phase.LEAVING ? Phase.LEAVING : Phase.JOINING)));
        long last =
                servers.stream().mapToLong(GroupServer.Builder::getRank).max().orElse(0);
        for (GroupServer.Builder server : servers) {
            if (server.getRank() == 0) {
                server.setRank(++last);
            }
        }
        servers.sort(Comparator.comparingLong(GroupServer.Builder::getRank));
        return servers;
    }

    private static void choosePhases(List<GroupServer.Builder> servers) {
        // The first has nobody to compare its settings with.
        servers.stream()
                .filter(server -> server.getPhase() != Phase.LEAVING)
                .findFirst()
                .ifPresent(first -> first.setPhase(Phase.SERVING));
        Set<String> addresses = new HashSet<>();
        for (GroupServer.Builder server : Lists.reverse(servers)) {
            if (server.getPhase() == Phase.SERVING
                    && !addresses.add(server.getAddress().getHostAndPort())) {
                server.setPhase(Phase.REPLACED);
            }
        }
    }

    /** Each keeps its lowest shards, so the first shard, and with it the catalogue's writer, moves last. */
    private static void plan(List<GroupServer.Builder> serving, int shards) {
        if (serving.isEmpty()) {
            return;
        }
        int least = shards / serving.size();
        List<GroupServer.Builder> fullestFirst = new ArrayList<>(serving);
        fullestFirst.sort(Comparator.comparingInt(server -> -Math.min(server.getShardsCount(), least + 1)));
        int[] quotas = IntStream.range(0, serving.size())
                .map(i -> i < shards % serving.size() ? least + 1 : least)
                .toArray();

        TreeSet<Integer> rest = IntStream.range(0, shards).boxed().collect(Collectors.toCollection(TreeSet::new));
        for (int i = 0; i < quotas.length; i++) {
            GroupServer.Builder server = fullestFirst.get(i);
            server.getShardsList().stream().limit(quotas[i]).forEach(server::addPlanned);
            rest.removeAll(server.getPlannedList());
        }
        Iterator<Integer> next = rest.iterator();
        for (int i = 0; i < quotas.length; i++) {
            while (fullestFirst.get(i).getPlannedCount() < quotas[i]) {
                fullestFirst.get(i).addPlanned(next.next());
            }
        }
    }
}
