package dev.sluice.server.transport;

import com.linecorp.armeria.server.ServiceRequestContext;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Stream;
import io.netty.util.AttributeKey;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One call's HTTP/2 stream, or under HTTP/1 its connection. For the call's event loop. */
@SuppressWarnings("FutureReturnValueIgnored") // A write that fails closes the call, which is how its owner hears of it.
final class CallStream {
    private static final AttributeKey<CallStream> KEY = AttributeKey.valueOf(CallStream.class, "KEY");

    private final Channel channel;
    private final @Nullable Http2ConnectionHandler http2;
    private final int id;

    /** Make it while the call's headers are being read, when its stream is the connection's newest. */
    CallStream(ServiceRequestContext context) {
        channel = Objects.requireNonNull(context.log().partial().channel());
        http2 = Http2Streams.connectionOf(context).orElse(null);
        id = http2 == null ? 0 : http2.connection().remote().lastStreamCreated();
        context.setAttr(KEY, this);
    }

    static CallStream of(ServiceRequestContext context) {
        return Objects.requireNonNull(context.attr(KEY));
    }

    /** Runs the action once all that was written has passed the client's flow control, and never if the call ends first. */
    void whenFlushed(Runnable action) {
        Http2Stream stream = http2 == null ? null : http2.connection().stream(id);
        if (http2 == null
                || (stream != null && !http2.encoder().flowController().hasFlowControlled(stream))) {
            action.run();
        } else if (stream != null) {
            // An empty write sends no frame, and completes after those before it.
            ChannelHandlerContext network = channel.pipeline().context(http2);
            http2.encoder()
                    .writeData(network, id, Unpooled.EMPTY_BUFFER, 0, false, network.newPromise())
                    .addListener(written -> {
                        if (written.isSuccess()) {
                            action.run();
                        }
                    });
        }
    }

    /** Ends the call with no status, and drops what it has yet to send. */
    void cutOff() {
        if (http2 == null) {
            channel.close();
        } else if (http2.connection().stream(id) != null) {
            ChannelHandlerContext network = channel.pipeline().context(http2);
            // gRPC reads this code as RESOURCE_EXHAUSTED, which subscribers retry.
            http2.resetStream(network, id, Http2Error.ENHANCE_YOUR_CALM.code(), network.newPromise());
            channel.flush();
        }
    }
}
