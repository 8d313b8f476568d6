package dev.sluice.server.sink.push;

import static dev.sluice.server.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.net.InetAddresses;
import io.grpc.Status.Code;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing here opens a socket or asks a resolver. */
class AddressGuardTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "169.254.169.254",
                "169.254.0.1:8080",
                "[fe80::1]",
                "[fe80::1%251]",
                "[::ffff:169.254.169.254]",
                "[::169.254.169.254]",
                "[64:ff9b::a9fe:a9fe]",
                "[2002:a9fe:a9fe::]",
                "[fd00:ec2::254]",
                "100.100.100.200",
                "168.63.129.16",
                "0.0.0.0",
                "[::]",
                "224.0.0.1",
                "2852039166",
                "0xa9fea9fe",
                "0251.0376.0251.0376",
                "169.254.43518",
                "169.254.169.254.",
                "Metadata.Google.Internal."
            })
    void linkLocalAndMetadataHostsAreRefusedInEverySpelling(String host) {
        assertRefused(
                Code.INVALID_ARGUMENT,
                "push_config.push_endpoint is refused",
                () -> PushUrl.parse("http://" + host + "/"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "localhost:8080/a",
                "ftp://example.com",
                "http://",
                "http://a b/",
                "http://user:secret@example.com/",
                "http://example.com/#a",
                "http://example.com:99999/",
                "http://example.com//a",
                "http://example.com/a\r\nb: c"
            })
    void malformedUrlsAreRefused(String url) {
        assertRefused(Code.INVALID_ARGUMENT, "push_config.push_endpoint", () -> PushUrl.parse(url));
    }

    @ParameterizedTest
    @CsvSource({
        "https://example.com, example.com, 443, /",
        "HTTP://my_service:8080/é?a=%2F, my_service, 8080, /%C3%A9?a=%2F",
        "http://[::1]/a, ::1, 80, /a",
        "http://10.0.0.7?next=http://b/, 10.0.0.7, 80, /?next=http://b/"
    })
    void ordinaryUrlsAreTaken(String text, String host, int port, String target) {
        assertThat(PushUrl.parse(text))
                .extracting(PushUrl::host, PushUrl::port, PushUrl::target)
                .containsExactly(host, port, target);
    }

    @Test
    void aNameIsCheckedAgainEachTimeItIsResolved() {
        InetAddress ordinary = InetAddresses.forString("192.0.2.1");
        AtomicReference<InetAddress[]> answer = new AtomicReference<>(new InetAddress[] {ordinary});
        AtomicLong now = new AtomicLong();
        Addresses addresses = new Addresses(
                "hook.example", host -> CompletableFuture.completedFuture(List.of(answer.get())), now::get);
        assertThat(addresses.current().join()).isEqualTo(ordinary);

        answer.set(new InetAddress[] {ordinary, InetAddresses.forString("169.254.169.254")});
        assertThat(addresses.current().join()).isEqualTo(ordinary);
        now.addAndGet(Duration.ofMinutes(1).toNanos());
        assertThatThrownBy(addresses.current()::join)
                .hasRootCauseMessage("hook.example resolves to 169.254.169.254, which is a link-local address");
    }

    @Test
    void aMappedAddressFromAResolverIsSeenThrough() throws Exception {
        byte[] mapped = HexFormat.of().parseHex("00000000000000000000ffffa9fea9fe");
        assertThat(AddressGuard.refusal(Inet6Address.getByAddress("hook.example", mapped, 0)))
                .isPresent();
    }

    @Test
    void anAddressThatTakesNoConnectionIsLeftOnce() {
        InetAddress[] both = {InetAddresses.forString("192.0.2.1"), InetAddresses.forString("2001:db8::1")};
        Addresses addresses =
                new Addresses("hook.example", host -> CompletableFuture.completedFuture(List.of(both)), () -> 0);
        assertThat(addresses.current().join()).isEqualTo(both[0]);
        addresses.skip(both[0]);
        addresses.skip(both[0]);
        assertThat(addresses.current().join()).isEqualTo(both[1]);
    }
}
