package dev.sluice.server.transport;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.WireFormat;
import dev.sluice.server.api.ApiException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Counts the values in an encoded request before it is parsed. The parser makes objects for every value, however few
 * bytes it has, so a limit on bytes alone would not protect the heap.
 */
final class RequestValueCounter {
    /** The largest publish has about 305,000: a thousand messages with a hundred attributes each. */
    static final int MAX_VALUES = 400_000;

    static final int MAX_DEPTH = 64;

    /** The parser keeps a field that it does not know in several lists. */
    private static final int UNKNOWN_FIELD_WEIGHT = 4;

    private final CodedInputStream in;
    private int values;

    private RequestValueCounter(CodedInputStream in) {
        this.in = in;
    }

    static int of(CodedInputStream encoded, Descriptor type) throws IOException {
        RequestValueCounter count = new RequestValueCounter(encoded);
        count.message(type, 0);
        encoded.checkLastTagWas(0);
        return count.values;
    }

    static ApiException tooMany() {
        return invalid("The request", "must hold at most " + MAX_VALUES + " values");
    }

    private void message(@Nullable Descriptor type, int depth) throws IOException {
        if (depth > MAX_DEPTH) {
            throw invalid("The request", "must be nested at most " + MAX_DEPTH + " deep");
        }
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            FieldDescriptor field = type == null ? null : type.findFieldByNumber(WireFormat.getTagFieldNumber(tag));
            int wireType = WireFormat.getTagWireType(tag);
            add(field == null ? UNKNOWN_FIELD_WEIGHT : 1);
            if (wireType == WireFormat.WIRETYPE_END_GROUP) {
                return;
            } else if (wireType == WireFormat.WIRETYPE_START_GROUP) {
                message(null, depth + 1);
            } else if (field != null && wireType == WireFormat.WIRETYPE_LENGTH_DELIMITED) {
                delimited(field, depth);
            } else {
                in.skipField(tag);
            }
        }
    }

    private void delimited(FieldDescriptor field, int depth) throws IOException {
        int length = in.readRawVarint32();
        if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE) {
            int outer = in.pushLimit(length);
            message(field.getMessageType(), depth + 1);
            in.checkLastTagWas(0);
            in.popLimit(outer);
        } else {
            in.skipRawBytes(length);
            add(field.isPackable() ? length : 0);
        }
    }

    private void add(int count) {
        values += count;
        if (values > MAX_VALUES) {
            throw tooMany();
        }
    }
}
