package dev.sluice.bench.library;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** The first nine bytes of every value: the message's number, that of its key's previous message, and a mark. */
public final class Stamp {
    /** Stands for the previous message of a key's first one. */
    public static final int NONE = -1;

    public static final int BYTES = 9;

    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    private Stamp() {}

    /** Stamps a value. A marked message is one that the workload treats specially. */
    public static void write(byte[] value, int number, int previous, boolean marked) {
        INT.set(value, 0, number);
        INT.set(value, 4, previous);
        value[8] = (byte) (marked ? 1 : 0);
    }

    public static int number(byte[] value) {
        return (int) INT.get(value, 0);
    }

    static int previous(byte[] value) {
        return (int) INT.get(value, 4);
    }

    static boolean isMarked(byte[] value) {
        return value[8] != 0;
    }
}
