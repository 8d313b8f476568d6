package dev.sluice.server.cluster;

import com.google.common.base.Throwables;
import dev.sluice.SluiceException;
import dev.sluice.server.proto.CompareSettingsRequest;
import dev.sluice.server.proto.GroupServer;
import dev.sluice.server.proto.PeersGrpc;
import io.grpc.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets a server that has joined the group take shards once its settings agree with those of the servers that joined before it.
 * Until then it disturbs no subscription. Blocks.
 */
final class SettingsCheck {
    private static final Logger LOG = LoggerFactory.getLogger(SettingsCheck.class);
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    private final Membership membership;
    private final SharedSettings settings;
    private String admittedAs = "";

    SettingsCheck(Membership membership, SharedSettings settings) {
        this.membership = membership;
        this.settings = settings;
    }

    /** Throws if the settings differ. If none of the earlier servers answers, it returns what went wrong, and may be run again. */
    synchronized Optional<String> run() {
        GroupView view = membership.view();
        if (!view.isIn(GroupServer.Phase.JOINING)
                || view.self().orElseThrow().getMemberId().equals(admittedAs)) {
            return Optional.empty();
        }
        GroupServer self = view.self().orElseThrow();
        List<PeerConnection> earlier = view.staying()
                .filter(peer -> peer.server().getRank() < self.getRank())
                .map(GroupView.Peer::link)
                .filter(link -> !link.address().equals(self.getAddress().getHostAndPort()))
                .toList();
        List<String> silent = earlier.isEmpty() ? List.of() : compareWith(earlier);
        if (!silent.isEmpty()) {
            String trouble = "This server cannot reach the one at " + String.join(", or at ", silent)
                    + ". Say with --advertise where each can be reached.";
            if (silent.size() == earlier.size()) {
                return Optional.of(trouble);
            }
            LOG.warn(trouble);
        }
        admittedAs = self.getMemberId();
        membership.admit(admittedAs);
        return Optional.empty();
    }

    /** Returns those that did not answer, each with the reason. */
    private List<String> compareWith(List<PeerConnection> servers) {
        return settings.show(shown -> {
            var request =
                    CompareSettingsRequest.newBuilder().putAllSettings(shown).build();
            Map<PeerConnection, CompletableFuture<Status>> answers = new LinkedHashMap<>();
            servers.forEach(link -> answers.put(
                    link,
                    link.ask(PeersGrpc.getCompareSettingsMethod(), request, TIMEOUT)
                            .handle((agreed, failure) -> failure == null ? Status.OK : Status.fromThrowable(failure))));
            List<String> silent = new ArrayList<>();
            answers.forEach((link, answer) -> {
                Status status = answer.join();
                if (status.getCode() == Status.Code.FAILED_PRECONDITION) {
                    throw new SluiceException("This server cannot join the one at " + link.address()
                            + ", because they differ in: " + status.getDescription()
                            + ". Give all servers the same settings, and share each folder among them.");
                }
                if (!status.isOk()) {
                    silent.add(link.address() + " ("
                            + Throwables.getRootCause(status.asException()).getMessage() + ")");
                }
            });
            return silent;
        });
    }
}
