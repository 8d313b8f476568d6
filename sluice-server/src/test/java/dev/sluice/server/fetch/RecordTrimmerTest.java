package dev.sluice.server.fetch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.message.FetchResponseData.AbortedTransaction;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MemoryRecordsBuilder;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RecordTrimmerTest {
    private static final int LIMIT = 20_000;
    private static final int LARGEST = 50_000;

    @ParameterizedTest
    @EnumSource(CompressionType.class)
    void readingOnFromEachCutGivesEveryRecordOnceAndUnchanged(CompressionType compression) {
        SplittableRandom random = new SplittableRandom(compression.id);
        List<MemoryRecords> log = new ArrayList<>();
        long end = 0;
        for (int i = 0; i < 30; i++) {
            MemoryRecordsBuilder batch = newBatch(compression, end);
            for (int left = random.nextInt(1, 12); left > 0; left--) {
                byte[] value = random.nextInt(8) == 0 ? null : new byte[1 << random.nextInt(16)];
                Header[] headers = random.nextBoolean() ? new Header[0] : new Header[] {new RecordHeader("h", null)};
                // Compaction leaves gaps.
                end += random.nextInt(3);
                batch.appendWithOffset(
                        end++, new SimpleRecord(random.nextInt(1 << 30), new byte[] {(byte) i}, value, headers));
            }
            log.add(batch.build());
        }

        List<Record> read = new ArrayList<>();
        for (long from = 0; from < end; ) {
            RecordTrimmer trimmer = new RecordTrimmer(LIMIT, LARGEST, 1000);
            List<Record> kept = new ArrayList<>();
            long start = from;
            for (RecordBatch batch :
                    trimmer.trim(fetch(log, from), from, List.of()).get().batches()) {
                batch.ensureValid();
                batch.forEach(kept::add);
                from = batch.nextOffset();
            }
            kept.removeIf(record -> record.offset() < start);
            int bytes = kept.stream().mapToInt(Record::sizeInBytes).sum();
            assertThat(from).isGreaterThan(start);
            assertThat(kept.size() == 1 || bytes <= LIMIT).isTrue();
            assertThat(trimmer.decodedBytes()).isGreaterThanOrEqualTo(bytes);
            read.addAll(kept);
        }

        assertThat(read).isEqualTo(Lists.newArrayList(fetch(log, 0).records()));
    }

    @Test
    void aRecordThatIsTooLargeStopsTheReadingOnlyWhereItStands() {
        MemoryRecordsBuilder batch = newBatch(CompressionType.ZSTD, 0);
        for (int size : List.of(1, 2 * LARGEST, 3)) {
            batch.append(new SimpleRecord(new byte[size]));
        }
        MemoryRecords records = batch.build();

        assertThat(trimmed(records, 0).records()).map(Record::offset).containsExactly(0L);
        assertThatThrownBy(() -> trimmed(records, 1)).hasMessageContaining("record at offset 1");
        assertThat(trimmed(records, 2).records()).map(Record::offset).containsExactly(2L);
    }

    @Test
    void anAbortedRecordIsNeverTooLargeThoughItsProducersNextOneIs() {
        SimpleRecord large = new SimpleRecord(new byte[2 * LARGEST]);
        Compression zstd = Compression.zstd().build();
        List<MemoryRecords> log = List.of(
                MemoryRecords.withTransactionalRecords(0, zstd, 7, (short) 0, 0, 0, large),
                MemoryRecords.withEndTransactionMarker(
                        1, 0, 0, 7, (short) 0, new EndTransactionMarker(ControlRecordType.ABORT, 0)),
                MemoryRecords.withTransactionalRecords(2, zstd, 7, (short) 0, 1, 0, large));
        var aborted = List.of(new AbortedTransaction().setProducerId(7).setFirstOffset(0));

        MemoryRecords kept = new RecordTrimmer(LIMIT, LARGEST, 1000)
                .trim(fetch(log, 0), 0, aborted)
                .get();

        assertThat(kept.batches()).map(RecordBatch::lastOffset).containsExactly(0L, 1L);
    }

    private static MemoryRecords trimmed(MemoryRecords records, long from) {
        return new RecordTrimmer(LIMIT, LARGEST, 1000)
                .trim(records, from, List.of())
                .get();
    }

    private static MemoryRecordsBuilder newBatch(CompressionType compression, long baseOffset) {
        return MemoryRecords.builder(
                ByteBuffer.allocate(1024), Compression.of(compression).build(), TimestampType.CREATE_TIME, baseOffset);
    }

    /** As a broker does, it starts with the whole batch that holds the offset. */
    private static MemoryRecords fetch(List<MemoryRecords> log, long from) {
        ByteBuffer response = ByteBuffer.allocate(
                log.stream().mapToInt(MemoryRecords::sizeInBytes).sum());
        log.stream()
                .filter(batch -> batch.firstBatch().lastOffset() >= from)
                .forEach(batch -> response.put(batch.buffer()));
        return MemoryRecords.readableRecords(response.flip());
    }
}
