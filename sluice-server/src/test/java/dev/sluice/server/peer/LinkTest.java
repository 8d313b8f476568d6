package dev.sluice.server.peer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.hash.Hashing;
import com.google.protobuf.Empty;
import com.linecorp.armeria.common.TlsKeyPair;
import com.linecorp.armeria.server.Server;
import com.linecorp.armeria.server.grpc.GrpcService;
import dev.sluice.server.catalog.ServerEntry;
import dev.sluice.server.proto.PeerRequest;
import dev.sluice.server.proto.PeersGrpc;
import io.grpc.stub.StreamObserver;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class LinkTest {
    @Test
    void onlyTheListedCertificateIsShownTheSecret() throws Exception {
        TlsKeyPair pair = TlsKeyPair.ofSelfSigned("some-other-name");
        List<String> shown = new CopyOnWriteArrayList<>();
        try (Server server = Server.builder()
                .https(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .tls(pair)
                .service(GrpcService.builder()
                        .addService(new PeersGrpc.PeersImplBase() {
                            @Override
                            public void ping(PeerRequest request, StreamObserver<Empty> reply) {
                                shown.add(request.getSecret());
                                reply.onNext(Empty.getDefaultInstance());
                                reply.onCompleted();
                            }
                        })
                        .build())
                .build()) {
            server.start().join();
            String address = "127.0.0.1:" + server.activeLocalPort();
            String fingerprint = Hashing.sha256()
                    .hashBytes(pair.certificateChain().get(0).getEncoded())
                    .toString();

            assertThatThrownBy(() -> ping(new ServerEntry(address, "kept", "0".repeat(64))))
                    .hasMessageContaining("UNAVAILABLE");
            ping(new ServerEntry(address, "shown", fingerprint));

            assertThat(shown).containsExactly("shown");
        }
    }

    private static void ping(ServerEntry server) {
        try (Link link = new Link(server)) {
            link.ask(PeersGrpc.getPingMethod(), PeerRequest.newBuilder(), Duration.ofSeconds(20))
                    .join();
        }
    }
}
