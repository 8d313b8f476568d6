package dev.sluice.server.push;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpClientCodec;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a reply's status from a connection's bytes, ahead of the HTTP client. The client reports a status only once all the
 * headers have come and it has found no fault with them. For the connection's event loop only.
 */
final class StatusWatcher extends ChannelInboundHandlerAdapter {
    /** The start of a status line. Each 9 stands for a digit. */
    private static final String START = "HTTP/1.9 999";

    private static final int FIRST_FINAL_STATUS = 200;

    /** Null unless a reply's status is awaited. */
    private @Nullable IntConsumer listener;

    private int column;
    private int digits;
    /** Whether the lines are those of an interim reply, such as 103, which end at an empty line. */
    private boolean interim;

    private StatusWatcher() {}

    /** Tells the listener each status of the reply to the request that has just been given this connection. */
    static void watch(Channel connection, IntConsumer listener) {
        StatusWatcher watcher = connection.pipeline().get(StatusWatcher.class);
        if (watcher == null) {
            ChannelHandlerContext codec = connection.pipeline().context(HttpClientCodec.class);
            if (codec == null) {
                // The connection has closed already.
                return;
            }
            watcher = new StatusWatcher();
            connection.pipeline().addBefore(codec.name(), null, watcher);
        }
        watcher.listener = listener;
        watcher.column = 0;
        watcher.interim = false;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (message instanceof ByteBuf bytes) {
            for (int i = bytes.readerIndex(); listener != null && i < bytes.writerIndex(); i++) {
                if (interim) {
                    skipInterim(bytes.getByte(i));
                } else {
                    readStatus(bytes.getByte(i), listener);
                }
            }
        }
        context.fireChannelRead(message);
    }

    private void readStatus(byte next, IntConsumer current) {
        boolean blank = next == ' ' || next == '\r' || next == '\n';
        if (column == START.length() && blank) {
            interim = digits < FIRST_FINAL_STATUS;
            listener = interim ? current : null;
            current.accept(digits);
            skipInterim(next);
        } else if (column < START.length() && fits(next, START.charAt(column))) {
            digits = START.charAt(column++) == '9' ? 10 * digits + next - '0' : 0;
        } else if (column > 0 || !blank) {
            listener = null;
        }
    }

    private void skipInterim(byte next) {
        if (next == '\n') {
            interim &= column > 0;
            column = 0;
        } else if (next != '\r') {
            column = 1;
        }
    }

    private static boolean fits(byte next, char wanted) {
        return wanted == '9' ? next >= '0' && next <= '9' : next == wanted;
    }
}
