package dev.sluice.server.sink.push;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One HTTP/1.1 connection to an endpoint, which carries one request at a time. It is for its event loop only.
 *
 * <p>The status alone decides a request's outcome, even if the rest of the reply is malformed or never comes. A short body is read and
 * dropped, which keeps the connection for the next request, and a longer one closes it.
 */
final class Connection extends SimpleChannelInboundHandler<HttpObject> {
    private static final int MOST_HEADER_BYTES = 64 << 10;
    private static final int MOST_BODY_BYTES = 64 << 10;
    private static final Pattern STATUS_LINE_START = Pattern.compile("HTTP/1\\.\\d (\\d{3})\\s");
    private static final int STATUS_LINE_START_BYTES = "HTTP/1.1 200 ".length();

    private @Nullable Channel channel;
    private @Nullable Exchange exchange;

    /** A request and what has come of its reply. */
    private static final class Exchange {
        final Consumer<Outcome> done;
        final Future<?> timer;

        @Nullable
        Outcome outcome;

        boolean isWritten;
        boolean awaitsStatus = true;

        /** The final reply has begun. Interim ones, such as 103, may come before it. */
        boolean isFinal;

        boolean keepsAlive;
        long bodyBytes;

        Exchange(Consumer<Outcome> done, Future<?> timer) {
            this.done = done;
            this.timer = timer;
        }

        /** A success stands. A failure is told twice, the second time with its headers. */
        void decide(int status, @Nullable String retryAfter) {
            if (Outcome.isSuccess(status)) {
                outcome = Outcome.ACKED;
            } else if (!Outcome.ACKED.equals(outcome) && !HttpStatusClass.INFORMATIONAL.contains(status)) {
                outcome = Outcome.ofFailure(status, retryAfter, Instant.now());
            }
        }
    }

    /** Reads a status ahead of the rest, which the decoder reports only once it has all the headers and has found no fault. */
    private final class ReplyDecoder extends HttpResponseDecoder {
        ReplyDecoder() {
            super(new HttpDecoderConfig()
                    .setMaxInitialLineLength(MOST_HEADER_BYTES)
                    .setMaxHeaderSize(MOST_HEADER_BYTES));
        }

        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf bytes, List<Object> out) throws Exception {
            Exchange current = exchange;
            if (current != null && current.awaitsStatus && bytes.readableBytes() >= STATUS_LINE_START_BYTES) {
                current.awaitsStatus = false;
                Matcher start = STATUS_LINE_START.matcher(
                        bytes.toString(bytes.readerIndex(), STATUS_LINE_START_BYTES, US_ASCII));
                if (start.matches()) {
                    current.decide(Integer.parseInt(start.group(1)), null);
                }
            }
            super.decode(context, bytes, out);
        }
    }

    void attachTo(Channel opened) {
        channel = opened;
        opened.pipeline().addLast(new HttpRequestEncoder(), new ReplyDecoder(), this);
    }

    boolean isOpen() {
        return Objects.requireNonNull(channel).isActive();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a connection to be gone.
    void close() {
        Objects.requireNonNull(channel).close();
    }

    /** Calls back once, when the reply has ended or the connection has. */
    @SuppressWarnings("FutureReturnValueIgnored") // A write that fails ends in a reply, a close or the timeout.
    void send(FullHttpRequest request, Duration timeout, Consumer<Outcome> done) {
        Channel connected = Objects.requireNonNull(channel);
        Exchange begun = new Exchange(
                done,
                connected
                        .eventLoop()
                        .schedule(
                                () -> abort("the endpoint did not answer within " + timeout.toSeconds() + " s"),
                                timeout.toNanos(),
                                TimeUnit.NANOSECONDS));
        exchange = begun;
        connected.writeAndFlush(request).addListener(written -> begun.isWritten = written.isSuccess());
        if (!connected.isActive()) {
            abort(noAnswer("it closed the connection"));
        }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
        Exchange current = exchange;
        if (current == null) {
            // What comes unasked must not pass for the reply to the next request.
            close();
            return;
        }
        if (part.decoderResult().isFailure()) {
            abort(noAnswer(Outcome.describe(part.decoderResult().cause())));
            return;
        }
        if (part instanceof HttpResponse reply) {
            current.decide(reply.status().code(), reply.headers().get(HttpHeaderNames.RETRY_AFTER));
            current.isFinal = reply.status().codeClass() != HttpStatusClass.INFORMATIONAL;
            current.keepsAlive = HttpUtil.isKeepAlive(reply);
        }
        if (part instanceof HttpContent content) {
            current.bodyBytes += content.content().readableBytes();
        }
        if (current.bodyBytes > MOST_BODY_BYTES) {
            abort(noAnswer("its reply has no status"));
        } else if (part instanceof LastHttpContent && current.isFinal) {
            finish(current, current.keepsAlive && current.isWritten, noAnswer("its reply has no status"));
        } else if (part instanceof LastHttpContent) {
            current.awaitsStatus = true;
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        abort(noAnswer("it closed the connection"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
        abort(noAnswer(Outcome.describe(failure)));
    }

    private static String noAnswer(String cause) {
        return "the endpoint gave no answer: " + cause;
    }

    private void abort(String reason) {
        if (exchange == null) {
            close();
        } else {
            finish(exchange, false, reason);
        }
    }

    /** @param reason why the request failed, if no status has come */
    private void finish(Exchange ended, boolean keepOpen, String reason) {
        exchange = null;
        ended.timer.cancel(false);
        if (!keepOpen) {
            close();
        }
        ended.done.accept(ended.outcome == null ? Outcome.of(Outcome.Kind.OVERLOADED, reason) : ended.outcome);
    }
}
