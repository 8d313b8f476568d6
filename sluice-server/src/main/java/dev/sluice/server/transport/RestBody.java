package dev.sluice.server.transport;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.common.base.Ascii;
import com.google.common.base.Enums;
import com.google.protobuf.UnsafeByteOperations;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.common.HttpHeaderNames;
import com.linecorp.armeria.common.HttpRequest;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import io.netty.buffer.ByteBuf;
import io.netty.util.AttributeKey;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.UnaryOperator;

/** Collects a REST call's body within the memory budget, which it reserves by the declared length or else as bytes arrive. */
final class RestBody implements UnaryOperator<HttpData> {
    /** The largest publish in base64, with room for its JSON. */
    private static final int MAX_BYTES = 32 << 20;

    private static final AttributeKey<RestBody> KEY = AttributeKey.valueOf(RestBody.class, "KEY");

    private final CallMemory memory;
    private final String encoding;
    private byte[] bytes = {};
    private int size;

    RestBody(ServiceRequestContext context, HttpRequest request) {
        memory = CallMemory.of(context);
        encoding = Ascii.toUpperCase(request.headers().get(HttpHeaderNames.CONTENT_ENCODING, "identity"));
        makeRoom(request.headers().contentLength());
        memory.arrived(0, false);
        context.setAttr(KEY, this);
    }

    static RestBody of(ServiceRequestContext context) {
        return Objects.requireNonNull(context.attr(KEY));
    }

    @Override
    public HttpData apply(HttpData data) {
        ByteBuf piece = data.byteBuf();
        makeRoom((long) size + data.length());
        piece.getBytes(piece.readerIndex(), bytes, size, data.length());
        size += data.length();
        memory.arrived(data.length(), false);
        return HttpData.empty();
    }

    /** The whole body, decompressed. It can be taken once, so that the call does not keep it. */
    byte[] take() {
        memory.arrived(0, true);
        byte[] body = size == bytes.length ? bytes : Arrays.copyOf(bytes, size);
        bytes = new byte[0];
        if (encoding.equals("IDENTITY") || body.length == 0) {
            return body;
        }
        try {
            return Enums.getIfPresent(Compression.class, encoding.replace("X-", ""))
                    .toJavaUtil()
                    .orElseThrow(() -> invalid("Content-Encoding", "must be gzip or deflate"))
                    .inflate(UnsafeByteOperations.unsafeWrap(body), MAX_BYTES, memory)
                    .orElseThrow(RestBody::tooLarge)
                    .toByteArray();
        } catch (IOException e) {
            throw invalid("The body", "cannot be decompressed: " + e.getMessage());
        }
    }

    private void makeRoom(long needed) {
        if (needed > MAX_BYTES) {
            throw tooLarge();
        }
        if (needed > bytes.length) {
            int capacity = (int) Math.min(MAX_BYTES, Math.max(needed, bytes.length / 2 * 3L));
            memory.expect((long) capacity - bytes.length);
            bytes = Arrays.copyOf(bytes, capacity);
        }
    }

    private static ApiException tooLarge() {
        return invalid("The body", "must be at most " + MAX_BYTES + " bytes");
    }
}
