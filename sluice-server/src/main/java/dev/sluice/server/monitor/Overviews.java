package dev.sluice.server.monitor;

import dev.sluice.server.api.Fields;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.proto.CallerInfo;
import dev.sluice.server.proto.Health;
import dev.sluice.server.proto.Overview;
import dev.sluice.server.proto.OverviewRequest;
import dev.sluice.server.proto.Summary;
import java.time.Clock;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes pages of the overview. Each server makes one of the subscriptions that it owns, and the server that was asked merges them. */
public final class Overviews {
    private static final Duration WAIT = Duration.ofSeconds(1);
    private static final int DEFAULT_SIZE = 50;
    private static final int LARGEST_SIZE = 1000;
    private static final Comparator<Summary> WORST_FIRST =
            Comparator.comparingInt(Summary::getHealthValue).thenComparing(Summary::getName);

    private final SubscriptionLookup lookup;
    private final HealthCache health;
    private final Clock clock;

    public Overviews(SubscriptionLookup lookup, HealthCache health, Clock clock) {
        this.lookup = lookup;
        this.health = health;
        this.clock = clock;
    }

    /** What every caller is told about the server. Never blocks. */
    public CallerInfo.Builder callerInfo() {
        return CallerInfo.newBuilder()
                .setHomeProject(lookup.homeProject())
                .setServerTime(Fields.toProto(clock.instant()));
    }

    /**
     * The page of this server's own subscriptions. It may block for a second.
     *
     * @param visible says by a subscription's name whether the caller may see it
     */
    public Overview own(OverviewRequest request, Predicate<String> visible) {
        return page(request, health.rows(WAIT).stream().map(HealthCache.Row::summary), visible)
                .setWarning(health.warning())
                .build();
    }

    /** Stands in for the page of a server that has not answered, which owns the subscriptions with these names. */
    public Overview unanswered(OverviewRequest request, Predicate<String> visible, Predicate<String> owned) {
        Stream<Summary> unknown = lookup.hosted(owned)
                .map(target -> Assessment.unknown(target.summary(), "The server that has it does not answer."));
        return page(request, unknown, visible)
                .setWarning("A server does not answer, so library subscriptions may be missing.")
                .build();
    }

    public Overview merge(OverviewRequest request, List<Overview> pages) {
        Overview.Builder merged = Overview.newBuilder().setServerTime(Fields.toProto(clock.instant()));
        Overview.Counts.Builder sum = merged.getCountsBuilder();
        pages.stream()
                .map(Overview::getCounts)
                .forEach(counts -> sum.setTotal(sum.getTotal() + counts.getTotal())
                        .setNeedsAction(sum.getNeedsAction() + counts.getNeedsAction())
                        .setUnknown(sum.getUnknown() + counts.getUnknown())
                        .setNotice(sum.getNotice() + counts.getNotice())
                        .setHealthy(sum.getHealthy() + counts.getHealthy()));
        // While a subscription moves, two servers may both list it.
        Set<String> listed = new HashSet<>();
        List<Summary> rows = pages.stream()
                .flatMap(page -> page.getSubscriptionsList().stream())
                .sorted(WORST_FIRST)
                .filter(row -> listed.add(row.getName()))
                .toList();
        fill(
                merged,
                rows,
                size(request),
                pages.stream().anyMatch(page -> !page.getNextPageToken().isEmpty()));
        return merged.addAllProjects(pages.stream()
                        .flatMap(page -> page.getProjectsList().stream())
                        .collect(Collectors.toCollection(TreeSet::new)))
                .setWarning(pages.stream()
                        .map(Overview::getWarning)
                        .filter(warning -> !warning.isEmpty())
                        .distinct()
                        .collect(Collectors.joining(" ")))
                .build();
    }

    private static Overview.Builder page(OverviewRequest request, Stream<Summary> all, Predicate<String> visible) {
        Optional<Summary> last = PageTokens.read(request.getPageToken(), Overviews::lastRow);
        List<Summary> allowed = all.filter(row -> visible.test(row.getName())).toList();
        List<Summary> matching = allowed.stream().filter(matcher(request)).toList();
        Map<Health, Integer> counts =
                matching.stream().collect(Collectors.toMap(Summary::getHealth, row -> 1, Integer::sum));
        Overview.Builder page = Overview.newBuilder()
                .addAllProjects(
                        allowed.stream().map(Summary::getProject).distinct().toList())
                .setCounts(Overview.Counts.newBuilder()
                        .setTotal(matching.size())
                        .setNeedsAction(counts.getOrDefault(Health.NEEDS_ACTION, 0))
                        .setUnknown(counts.getOrDefault(Health.UNKNOWN, 0))
                        .setNotice(counts.getOrDefault(Health.NOTICE, 0))
                        .setHealthy(counts.getOrDefault(Health.HEALTHY, 0)));
        List<Summary> rest = matching.stream()
                .filter(row -> last.isEmpty() || WORST_FIRST.compare(row, last.get()) > 0)
                .sorted(WORST_FIRST)
                .toList();
        fill(page, rest, size(request), false);
        return page;
    }

    private static void fill(Overview.Builder page, List<Summary> rows, int size, boolean more) {
        page.addAllSubscriptions(rows.subList(0, Math.min(size, rows.size())));
        if (more || rows.size() > size) {
            Summary last = page.getSubscriptions(page.getSubscriptionsCount() - 1);
            page.setNextPageToken(PageTokens.write(last.getHealthValue() + " " + last.getName()));
        }
    }

    private static Summary lastRow(String token) {
        List<String> fields = PageTokens.fields(token, 2);
        return Summary.newBuilder()
                .setHealthValue(Integer.parseInt(fields.get(0)))
                .setName(fields.get(1))
                .build();
    }

    private static Predicate<Summary> matcher(OverviewRequest request) {
        Optional<String> project = Optional.of(request.getProject())
                .filter(name -> !name.equals(ResourceName.ALL_PROJECTS))
                .map(name -> ResourceName.project("project", name));
        String text = request.getFilter().strip().toLowerCase(Locale.ROOT);
        // Every full name of a topic has "projects" and "topics" in it, so only its id counts.
        return row -> project.map(row.getProject()::equals).orElse(true)
                && Stream.concat(
                                Stream.of(row.getProject(), row.getId()),
                                row.getTopicsList().stream().map(topic -> topic.substring(topic.lastIndexOf('/') + 1)))
                        .anyMatch(field -> field.toLowerCase(Locale.ROOT).contains(text));
    }

    private static int size(OverviewRequest request) {
        return request.getPageSize() == 0
                ? DEFAULT_SIZE
                : Fields.between("page_size", request.getPageSize(), 1, LARGEST_SIZE);
    }
}
