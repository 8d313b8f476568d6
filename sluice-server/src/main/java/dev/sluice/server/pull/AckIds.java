package dev.sluice.server.pull;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.sluice.Receipt;
import dev.sluice.server.catalog.SubscriptionEntry;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Turns receipts into ack ids and back, for one subscription.
 *
 * <p>An id is URL-safe base64 of a version byte, five varints (epoch, partition, offset, lane, token) and a 32-bit check of
 * those and the subscription's incarnation. So a damaged id, or another subscription's, is refused and acks nothing. Ids are
 * short because exactly-once errors list them in a header.
 */
record AckIds(int incarnation, String kafkaTopic) {
    /** It also makes ids open with a letter, which no command line takes for an option. */
    private static final byte VERSION = 1;

    private static final int MAX_BYTES = 1 + 5 * 10 + Integer.BYTES;
    private static final int MAX_CHARACTERS = (MAX_BYTES * 4 + 2) / 3;
    private static final long MIXER = 0x9E3779B97F4A7C15L;
    private static final Base64.Encoder ENCODER = Base64.getUrlEncoder().withoutPadding();

    /** A delivery, and the seek that it came after. */
    record Parsed(long epoch, Receipt receipt) {}

    static AckIds of(SubscriptionEntry subscription) {
        return new AckIds(subscription.incarnation(), subscription.source().kafkaTopic());
    }

    ByteString encode(long epoch, Receipt receipt) {
        int partition = receipt.partition().partition();
        ByteBuffer out = ByteBuffer.allocate(MAX_BYTES).put(VERSION);
        putVarint(out, epoch);
        putVarint(out, partition);
        putVarint(out, receipt.offset());
        putVarint(out, receipt.lane());
        putVarint(out, receipt.token());
        out.putInt(check(epoch, partition, receipt.offset(), receipt.lane(), receipt.token()));
        return UnsafeByteOperations.unsafeWrap(ENCODER.encode(Arrays.copyOf(out.array(), out.position())));
    }

    /** Null if this subscription did not issue it. */
    @Nullable
    Parsed decode(String id) {
        if (id.length() > MAX_CHARACTERS) {
            return null;
        }
        try {
            ByteBuffer in = ByteBuffer.wrap(Base64.getUrlDecoder().decode(id));
            byte version = in.get();
            long epoch = varint(in);
            long partition = varint(in);
            long offset = varint(in);
            long lane = varint(in);
            long token = varint(in);
            if (version != VERSION
                    || in.getInt() != check(epoch, partition, offset, lane, token)
                    || in.hasRemaining()) {
                return null;
            }
            return new Parsed(epoch, new Receipt(new TopicPartition(kafkaTopic, (int) partition), offset, lane, token));
        } catch (IllegalArgumentException | BufferUnderflowException malformed) {
            return null;
        }
    }

    private int check(long epoch, long partition, long offset, long lane, long token) {
        long state = mix(mix(mix(mix(mix(0, incarnation), epoch), partition), offset), lane);
        // One more round, or the token's top bit would reach a single bit of the check.
        return (int) mix(mix(state, token), 0);
    }

    private static long mix(long state, long value) {
        long mixed = (state ^ value) * MIXER;
        return mixed ^ (mixed >>> 32);
    }

    private static void putVarint(ByteBuffer out, long value) {
        long rest = value;
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
            out.put((byte) (rest | 0x80));
        }
        out.put((byte) rest);
    }

    private static long varint(ByteBuffer in) {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE; shift += 7) {
            byte next = in.get();
            value |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return value;
            }
        }
        throw new IllegalArgumentException("overlong varint");
    }
}
