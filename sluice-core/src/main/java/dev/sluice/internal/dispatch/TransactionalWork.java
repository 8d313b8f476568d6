package dev.sluice.internal.dispatch;

import dev.sluice.TransactionalHandler;
import dev.sluice.internal.engine.Entry;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;

/** The handler's output is kept aside, and joins the partition's outbox in the same step as the ack. */
public final class TransactionalWork<K, V, A, B> extends SingleWork<K, V> {
    private final Serializer<A> keys;
    private final Serializer<B> values;
    private final TransactionalHandler<K, V, A, B> handler;
    private final BiConsumer<Entry, ProducerRecord<byte[], byte[]>> vetting;

    /** The vetting throws on a record that Kafka would refuse, so that it fails its message and not a transaction. */
    public TransactionalWork(
            Desk desk,
            Serializer<A> keys,
            Serializer<B> values,
            TransactionalHandler<K, V, A, B> handler,
            BiConsumer<Entry, ProducerRecord<byte[], byte[]>> vetting) {
        super(desk, false);
        this.keys = keys;
        this.values = values;
        this.handler = handler;
        this.vetting = vetting;
    }

    @Override
    Single jobFor(Entry entry) {
        return new Emitting(entry);
    }

    private final class Emitting extends Single implements TransactionalHandler.Output<A, B> {
        private final List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>(1);
        private boolean over;

        Emitting(Entry entry) {
            super(new Received<>(entry));
        }

        @Override
        void call() throws Exception {
            try {
                handler.handle(message, this);
            } finally {
                synchronized (records) {
                    over = true;
                }
            }
        }

        @Override
        public void emit(ProducerRecord<A, B> record) {
            Headers headers = new RecordHeaders(record.headers().toArray());
            String topic = record.topic();
            byte[] key = keys.serialize(topic, headers, record.key());
            byte[] value = values.serialize(topic, headers, record.value());
            ProducerRecord<byte[], byte[]> raw = new ProducerRecord<>(
                    topic,
                    record.partition(),
                    record.timestamp(),
                    owned(key, record.key()),
                    owned(value, record.value()),
                    headers);
            vetting.accept(message.entry, raw);
            synchronized (records) {
                if (over) {
                    throw new IllegalStateException(
                            "The call for " + message + " has returned, so it can emit no more");
                }
                records.add(raw);
            }
        }

        @Override
        void succeed() {
            if (desk.leases.ack(message.entry, message.token)) {
                desk.hub.engine.commits.emit(message.entry, records);
            }
        }
    }

    /** The record is sent later, and the application may reuse its array as it could after a producer's send. */
    private static byte @Nullable [] owned(byte @Nullable [] serialized, @Nullable Object source) {
        return serialized != null && serialized == source ? serialized.clone() : serialized;
    }
}
