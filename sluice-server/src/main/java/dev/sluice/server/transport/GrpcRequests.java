package dev.sluice.server.transport;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import com.google.pubsub.v1.PublishRequest;
import com.linecorp.armeria.common.HttpData;
import com.linecorp.armeria.server.ServiceRequestContext;
import dev.sluice.server.api.ApiException;
import io.netty.buffer.ByteBuf;
import io.netty.util.AttributeKey;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Reads the requests of one gRPC call within the memory budget. For the call's event loop.
 *
 * <p>It reserves room for each request by the length that precedes it, and collects the bytes itself. The transport would keep
 * them as slices of the network's buffers, which can hold on to many times their size. In place of each request the transport
 * gets an empty one, so it still decides when the call hears of it.
 */
final class GrpcRequests implements UnaryOperator<HttpData> {
    /** Above the API's limits, so that those can be refused by name. */
    private static final int MAX_BYTES = 16 << 20;

    /** A flag for compression, and the length. */
    private static final int PREFIX_BYTES = 5;

    private static final AttributeKey<GrpcRequests> KEY = AttributeKey.valueOf(GrpcRequests.class, "KEY");

    private record Encoded(ByteBuffer bytes, boolean isCompressed, long cost) {}

    private final CallMemory memory;
    private final boolean isStream;
    private final ByteBuffer prefix = ByteBuffer.allocate(PREFIX_BYTES);
    private final Queue<Encoded> collected = new ArrayDeque<>(1);
    private @Nullable Encoded arriving;

    GrpcRequests(ServiceRequestContext context, boolean isStream) {
        this.isStream = isStream;
        memory = CallMemory.of(context);
        memory.arrived(0, isStream);
        context.setAttr(KEY, this);
    }

    static GrpcRequests of(ServiceRequestContext context) {
        return Objects.requireNonNull(context.attr(KEY));
    }

    @Override
    public HttpData apply(HttpData data) {
        ByteBuf bytes = data.byteBuf().duplicate();
        int before = collected.size();
        while (bytes.isReadable()) {
            if (arriving == null && fill(prefix, bytes)) {
                arriving = begin(prefix.get(0) != 0, Integer.toUnsignedLong(prefix.getInt(1)));
                prefix.clear();
            }
            if (arriving != null && fill(arriving.bytes(), bytes)) {
                collected.add(arriving);
                arriving = null;
            }
        }
        // A call with one request is not served until its client has closed its side.
        memory.arrived(data.length(), isStream && arriving == null && prefix.position() == 0);
        return HttpData.wrap(new byte[(collected.size() - before) * PREFIX_BYTES]);
    }

    /** Returns whether the target is full. */
    private static boolean fill(ByteBuffer target, ByteBuf source) {
        int count = Math.min(target.remaining(), source.readableBytes());
        source.readBytes(target.array(), target.arrayOffset() + target.position(), count);
        return !target.position(target.position() + count).hasRemaining();
    }

    private Encoded begin(boolean isCompressed, long length) {
        if (length > MAX_BYTES) {
            throw tooLarge();
        }
        if (!isStream && !collected.isEmpty()) {
            throw invalid("The call", "takes only one request");
        }
        long cost = memory.expect(length) + memory.expectValues(1);
        return new Encoded(ByteBuffer.allocate((int) length), isCompressed, cost);
    }

    /** Parses the oldest request that has been collected. */
    <Q extends Message> Q parseNext(Q prototype) {
        Encoded next = collected.remove();
        ByteString bytes = UnsafeByteOperations.unsafeWrap(next.bytes().array());
        long cost = next.cost();
        if (!isStream) {
            memory.arrived(0, true);
        }
        try {
            if (next.isCompressed()) {
                bytes = Compression.GZIP.inflate(bytes, MAX_BYTES, memory).orElseThrow(GrpcRequests::tooLarge);
                cost += CallMemory.costOf(bytes.size());
            }
            cost += memory.expectValues(
                    RequestValueCounter.of(bytes.newCodedInput(), prototype.getDescriptorForType()));
            if (isStream) {
                memory.parsed(cost);
            }
            CodedInputStream in = bytes.newCodedInput();
            // Nothing keeps a publish once it is answered, so its messages may point into the request.
            in.enableAliasing(prototype instanceof PublishRequest);
            @SuppressWarnings("unchecked") // A prototype's parser makes messages of its type.
            Q parsed = (Q) prototype.getParserForType().parseFrom(in);
            return parsed;
        } catch (IOException e) {
            throw invalid("The request", "is malformed: " + e.getMessage());
        }
    }

    private static ApiException tooLarge() {
        return invalid("The request", "is too large: a publish may have 10000000 bytes");
    }
}
