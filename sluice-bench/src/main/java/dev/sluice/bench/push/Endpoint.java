package dev.sluice.bench.push;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.sluice.bench.library.Stamp;
import dev.sluice.bench.library.Tally;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Base64;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/**
 * A push endpoint on bare Netty, so that it takes little of the machine from the sender. It checks each wrapped message's
 * stamp. A GET gives the count, or what went wrong.
 */
public final class Endpoint implements AutoCloseable {
    static final String DATA = "\"data\":\"";
    static final int STAMP_CHARACTERS = Stamp.BYTES / 3 * 4;

    private final Tally tally;
    private final int delayMillis;
    private final int failingPercent;
    private final EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());

    public Endpoint(int messages, boolean ordered, int delayMillis, int failingPercent) {
        this.failingPercent = failingPercent;
        this.tally = Tally.inMemory(messages, ordered);
        this.delayMillis = delayMillis;
    }

    /** Returns the port. */
    public int listen() throws InterruptedException {
        return listen((path, stamp) -> {});
    }

    /** Returns the port. The listener hears the path and the stamp of each message. */
    public int listen(BiConsumer<String, byte[]> listener) throws InterruptedException {
        Channel server = new ServerBootstrap()
                .group(loop)
                .channel(NioServerSocketChannel.class)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline()
                                .addLast(
                                        new HttpServerCodec(),
                                        new HttpObjectAggregator(2 << 20),
                                        new Handler(listener));
                    }
                })
                .bind(InetAddress.getLoopbackAddress(), 0)
                .sync()
                .channel();
        return ((InetSocketAddress) server.localAddress()).getPort();
    }

    @Override
    public void close() {
        loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).syncUninterruptibly();
    }

    private String report() {
        try {
            tally.requireOrderAndNoRepeats();
            return String.valueOf(tally.count());
        } catch (IllegalStateException e) {
            return e.toString();
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A reply that is lost shows as a repeat.
    private final class Handler extends SimpleChannelInboundHandler<FullHttpRequest> {
        private final BiConsumer<String, byte[]> listener;

        Handler(BiConsumer<String, byte[]> listener) {
            this.listener = listener;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
            if (request.method().equals(HttpMethod.GET)) {
                var response = new DefaultFullHttpResponse(
                        HttpVersion.HTTP_1_1, HttpResponseStatus.OK, Unpooled.copiedBuffer(report(), US_ASCII));
                HttpUtil.setContentLength(response, response.content().readableBytes());
                context.writeAndFlush(response);
                return;
            }
            if (ThreadLocalRandom.current().nextInt(100) < failingPercent) {
                var response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.BAD_REQUEST);
                HttpUtil.setContentLength(response, 0);
                context.writeAndFlush(response);
                return;
            }
            String body = request.content().toString(US_ASCII);
            int data = body.indexOf(DATA) + DATA.length();
            byte[] stamp = Base64.getDecoder().decode(body.substring(data, data + STAMP_CHARACTERS));
            listener.accept(request.uri(), stamp);
            tally.begin(stamp);
            if (delayMillis == 0) {
                finish(context, stamp);
            } else {
                context.executor().schedule(() -> finish(context, stamp), delayMillis, TimeUnit.MILLISECONDS);
            }
        }

        /** A sender that ends resets its connections. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }

        private void finish(ChannelHandlerContext context, byte[] stamp) {
            tally.finish(stamp);
            context.writeAndFlush(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.NO_CONTENT));
        }
    }
}
