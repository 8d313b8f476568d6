package dev.sluice.server.transport;

import com.linecorp.armeria.server.ServiceRequestContext;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2LifecycleManager;
import io.netty.handler.codec.http2.Http2Stream;
import io.netty.util.AttributeKey;
import java.util.Optional;

/** The control over a call's HTTP/2 connection that Armeria does not offer. Everything here runs on the call's event loop. */
final class Http2Streams {
    private static final AttributeKey<Boolean> ADAPTED = AttributeKey.valueOf(Http2Streams.class, "ADAPTED");

    private Http2Streams() {}

    /** Empty under HTTP/1. */
    static Optional<Http2ConnectionHandler> connectionOf(ServiceRequestContext context) {
        return Optional.ofNullable(context.log().partial().channel())
                .map(channel -> channel.pipeline().get(Http2ConnectionHandler.class));
    }

    /**
     * Makes the connection end its answered streams without an error.
     *
     * <p>When a response is complete and the client is still sending, Armeria resets the stream with CANCEL, where RFC 9113
     * (section 8.1) asks for NO_ERROR. Clients built on gRPC's C core, such as Python's, then report CANCELLED in place of
     * the status that they were sent, and do not reconnect.
     */
    static void endAnsweredStreamsCleanly(ServiceRequestContext context) {
        Channel channel = context.log().partial().channel();
        if (channel != null
                && context.sessionProtocol().isMultiplex()
                && channel.attr(ADAPTED).getAndSet(true) == null) {
            connectionOf(context).ifPresent(http2 -> http2.encoder().lifecycleManager(new CleanResets(http2)));
        }
    }

    /** Leaves everything to the connection, but for the code with which an answered stream is reset. */
    private record CleanResets(Http2ConnectionHandler http2) implements Http2LifecycleManager {
        @Override
        public ChannelFuture resetStream(ChannelHandlerContext network, int id, long code, ChannelPromise promise) {
            Http2Stream stream = http2.connection().stream(id);
            boolean answered = stream != null && stream.state() == Http2Stream.State.HALF_CLOSED_LOCAL;
            return http2.resetStream(network, id, answered ? Http2Error.NO_ERROR.code() : code, promise);
        }

        @Override
        public void closeStreamLocal(Http2Stream stream, ChannelFuture future) {
            http2.closeStreamLocal(stream, future);
        }

        @Override
        public void closeStreamRemote(Http2Stream stream, ChannelFuture future) {
            http2.closeStreamRemote(stream, future);
        }

        @Override
        public void closeStream(Http2Stream stream, ChannelFuture future) {
            http2.closeStream(stream, future);
        }

        @Override
        public ChannelFuture goAway(
                ChannelHandlerContext network, int lastStreamId, long code, ByteBuf debugData, ChannelPromise promise) {
            return http2.goAway(network, lastStreamId, code, debugData, promise);
        }

        @Override
        public void onError(ChannelHandlerContext network, boolean outbound, Throwable cause) {
            http2.onError(network, outbound, cause);
        }
    }
}
