package dev.sluice.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.hash.Hashing;
import com.google.protobuf.Empty;
import com.linecorp.armeria.common.TlsKeyPair;
import com.linecorp.armeria.server.Server;
import com.linecorp.armeria.server.ServiceRequestContext;
import com.linecorp.armeria.server.grpc.GrpcService;
import dev.sluice.server.proto.CatchUpRequest;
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
class PeerConnectionTest {
    @Test
    void onlyTheListedCertificateIsShownTheToken() throws Exception {
        TlsKeyPair pair = TlsKeyPair.ofSelfSigned("some-other-name");
        List<String> shown = new CopyOnWriteArrayList<>();
        try (Server server = Server.builder()
                .https(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .tls(pair)
                .service(GrpcService.builder()
                        .addService(new PeersGrpc.PeersImplBase() {
                            @Override
                            public void catchUp(CatchUpRequest request, StreamObserver<Empty> reply) {
                                shown.add(ServiceRequestContext.current()
                                        .request()
                                        .headers()
                                        .get(PeerConnection.TOKEN_HEADER, ""));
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

            assertThatThrownBy(() -> call(new PeerConnection(address, "0".repeat(64), "kept")))
                    .hasMessageContaining("UNAVAILABLE");
            call(new PeerConnection(address, fingerprint, "shown"));

            assertThat(shown).containsExactly("shown");
        }
    }

    private static void call(PeerConnection link) {
        try (link) {
            link.ask(PeersGrpc.getCatchUpMethod(), CatchUpRequest.getDefaultInstance(), Duration.ofSeconds(20))
                    .join();
        }
    }
}
