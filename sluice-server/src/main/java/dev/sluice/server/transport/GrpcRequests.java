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
import io.grpc.Codec;
import io.grpc.Decompressor;
import io.grpc.DecompressorRegistry;
import io.grpc.MethodDescriptor;
import io.netty.buffer.ByteBuf;
import io.netty.util.AttributeKey;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.function.Consumer;

/**
 * Reads the requests of one gRPC call within the memory budget. For the call's event loop.
 *
 * <p>It sees each request twice. As the bytes pass, it reserves room by the length that precedes each request. When the
 * transport has collected one, it comes here still encoded, to be decompressed, counted and parsed.
 */
final class GrpcRequests implements Consumer<HttpData> {
    /** Above the API's limits, so that those can be refused by name. */
    static final int MAX_BYTES = 16 << 20;

    /** A flag for compression, and the length. */
    private static final int PREFIX_BYTES = 5;

    private static final AttributeKey<GrpcRequests> KEY = AttributeKey.valueOf(GrpcRequests.class, "KEY");

    /** Accepts gzip, and leaves the decompressing to {@link #parse}. */
    static final DecompressorRegistry LEFT_COMPRESSED = DecompressorRegistry.emptyInstance()
            .with(Codec.Identity.NONE, false)
            .with(
                    new Decompressor() {
                        @Override
                        public String getMessageEncoding() {
                            return "gzip";
                        }

                        @Override
                        public InputStream decompress(InputStream compressed) {
                            return compressed;
                        }
                    },
                    true);

    static final MethodDescriptor.Marshaller<Encoded> LEFT_ENCODED = new MethodDescriptor.Marshaller<>() {
        @Override
        public Encoded parse(InputStream collected) {
            try {
                byte[] bytes = new byte[collected.available()];
                collected.readNBytes(bytes, 0, bytes.length);
                return new Encoded(UnsafeByteOperations.unsafeWrap(bytes));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public InputStream stream(Encoded request) {
            return request.bytes.newInput();
        }
    };

    /** A request as it was sent. The transport keeps a call's first one to the end, so parsing empties it. */
    static final class Encoded {
        private ByteString bytes;

        private Encoded(ByteString bytes) {
            this.bytes = bytes;
        }
    }

    private record Announced(boolean isCompressed, long cost) {}

    private final CallMemory memory;
    private final boolean isStream;
    private final Queue<Announced> announced = new ArrayDeque<>(1);
    private long prefix;
    private int prefixBytes;
    private long bytesToCome;
    private boolean hasBegun;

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
    public void accept(HttpData data) {
        ByteBuf bytes = data.byteBuf();
        for (int at = bytes.readerIndex(); at < bytes.writerIndex(); ) {
            if (bytesToCome > 0) {
                int passing = (int) Math.min(bytesToCome, bytes.writerIndex() - at);
                bytesToCome -= passing;
                at += passing;
            } else {
                prefix = prefix << 8 | bytes.getUnsignedByte(at++);
                if (++prefixBytes == PREFIX_BYTES) {
                    announce(prefix >>> 32 != 0, prefix & 0xFFFF_FFFFL);
                }
            }
        }
        // A call with one request is not served until its client has closed its side.
        memory.arrived(data.length(), isStream && bytesToCome == 0 && prefixBytes == 0);
    }

    private void announce(boolean isCompressed, long length) {
        if (length > MAX_BYTES) {
            throw tooLarge();
        }
        if (hasBegun && !isStream) {
            throw invalid("The call", "takes only one request");
        }
        announced.add(new Announced(isCompressed, memory.expect(length)));
        hasBegun = true;
        bytesToCome = length;
        prefix = 0;
        prefixBytes = 0;
    }

    /** Parses the next request, which has arrived whole. */
    <Q extends Message> Q parse(Encoded request, MethodDescriptor<Q, ?> method) {
        Announced next = announced.remove();
        ByteString bytes = request.bytes;
        request.bytes = ByteString.EMPTY;
        long cost = next.cost();
        if (!isStream) {
            memory.arrived(0, true);
        }
        try {
            if (next.isCompressed()) {
                bytes = Compression.GZIP.inflate(bytes, MAX_BYTES, memory).orElseThrow(GrpcRequests::tooLarge);
                cost += CallMemory.costOf(bytes.size());
            }
            Q prototype = Rpc.requestPrototype(method);
            cost += memory.expectValues(ValueCount.of(bytes.newCodedInput(), prototype.getDescriptorForType()));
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
