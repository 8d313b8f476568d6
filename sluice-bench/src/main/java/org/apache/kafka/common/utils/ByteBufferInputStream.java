package org.apache.kafka.common.utils;

import java.io.ByteArrayInputStream;
import java.nio.ByteBuffer;

public final class ByteBufferInputStream extends ByteArrayInputStream {
    public ByteBufferInputStream(ByteBuffer buffer) {
        super(Utils.toArray(buffer));
    }
}
