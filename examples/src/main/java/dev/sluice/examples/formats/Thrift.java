package dev.sluice.examples.formats;

import dev.sluice.Sluice;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TCompactProtocol;
import org.apache.thrift.protocol.TField;
import org.apache.thrift.protocol.TProtocol;
import org.apache.thrift.protocol.TProtocolUtil;
import org.apache.thrift.protocol.TType;
import org.apache.thrift.transport.TMemoryInputTransport;

/**
 * Thrift, with a deserializer that reuses its buffers and so is not thread-safe: Sluice lends it to one thread at a time.
 * Arguments: HOST:PORT TOPIC.
 */
public final class Thrift {
    /** {@code struct Order { 1: string item, 2: i64 cents }} */
    record Order(String item, long cents) {}

    private Thrift() {}

    public static void main(String[] args) throws InterruptedException, TException {
        try (var subscriber = Sluice.subscription("thrift")
                .kafka(args[0])
                .topics(args[1])
                .deserializers(new StringDeserializer(), orders())
                .start(message -> System.out.println(message.value()))) {
            subscriber.await();
        }
    }

    private static Deserializer<Order> orders() throws TException {
        TMemoryInputTransport input = new TMemoryInputTransport();
        TProtocol protocol = new TCompactProtocol(input);
        return (topic, bytes) -> {
            try {
                input.reset(bytes);
                protocol.reset();
                return read(protocol);
            } catch (TException e) {
                throw new SerializationException("Not an order in " + topic, e);
            }
        };
    }

    /** A class from the Thrift compiler has this built in, as {@code order.read(protocol)}. */
    private static Order read(TProtocol protocol) throws TException {
        String item = "";
        long cents = 0;
        protocol.readStructBegin();
        for (TField field = protocol.readFieldBegin(); field.type != TType.STOP; field = protocol.readFieldBegin()) {
            if (field.id == 1 && field.type == TType.STRING) {
                item = protocol.readString();
            } else if (field.id == 2 && field.type == TType.I64) {
                cents = protocol.readI64();
            } else {
                TProtocolUtil.skip(protocol, field.type);
            }
            protocol.readFieldEnd();
        }
        protocol.readStructEnd();
        return new Order(item, cents);
    }
}
