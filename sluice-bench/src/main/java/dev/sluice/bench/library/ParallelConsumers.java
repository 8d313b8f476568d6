package dev.sluice.bench.library;

import dev.sluice.bench.library.Driver.Source;
import dev.sluice.bench.library.Driver.Work;
import dev.sluice.bench.process.Threads;
import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelConsumerOptions.CommitMode;
import io.confluent.parallelconsumer.ParallelConsumerOptions.ParallelConsumerOptionsBuilder;
import io.confluent.parallelconsumer.ParallelConsumerOptions.ProcessingOrder;
import io.confluent.parallelconsumer.ParallelEoSStreamProcessor;
import java.util.List;
import java.util.Map;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Confluent's Parallel Consumer in key order, with the large buffer that it needs to be fast. */
final class ParallelConsumers {
    /** Up to this many workers, platform threads are the faster kind. */
    private static final int FEW = 16;

    private ParallelConsumers() {}

    static Contender of(int concurrency, int buffer) {
        return Contender.peer((source, work) -> {
            var processor =
                    subscribe(source, options(source, concurrency, buffer).build());
            processor.poll(context -> handle(work, context.value()));
            return processor::closeDontDrainFirst;
        });
    }

    /** Its transactional mode. Each call waits for its own write, so it needs many at once. */
    static Contender copyingTo(String output, int concurrency, int buffer) {
        return Contender.peer((source, work) -> {
            var options = options(source, concurrency, buffer)
                    .commitMode(CommitMode.PERIODIC_TRANSACTIONAL_PRODUCER)
                    .producer(Clients.producer(
                            source.kafka(),
                            Map.of("transactional.id", source.group(), "batch.size", 128 << 10, "linger.ms", 1)))
                    .build();
            var processor = subscribe(source, options);
            processor.pollAndProduce(context -> {
                handle(work, context.value());
                return new ProducerRecord<>(output, context.key(), context.value());
            });
            return processor::closeDontDrainFirst;
        });
    }

    private static ParallelConsumerOptionsBuilder<byte[], byte[]> options(Source source, int concurrency, int buffer) {
        return ParallelConsumerOptions.<byte[], byte[]>builder()
                .consumer(Clients.consumer(
                        source.kafka(), Map.of("group.id", source.group(), "enable.auto.commit", false)))
                .ordering(ProcessingOrder.KEY)
                .maxConcurrency(concurrency)
                .messageBufferSize(buffer);
    }

    private static ParallelEoSStreamProcessor<byte[], byte[]> subscribe(
            Source source, ParallelConsumerOptions<byte[], byte[]> options) {
        var processor = new ParallelEoSStreamProcessor<byte[], byte[]>(options) {
            @Override
            protected ThreadPoolExecutor setupWorkerPool(int size) {
                return size <= FEW
                        ? super.setupWorkerPool(size)
                        : new ThreadPoolExecutor(
                                size, size, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Threads.virtual());
            }
        };
        processor.subscribe(List.of(source.topic()));
        return processor;
    }

    private static void handle(Work work, byte[] value) {
        try {
            work.handle(value);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
