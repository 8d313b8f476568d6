package dev.sluice.server.sink.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Statement;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each test starts from the stored ledger of format 1. */
class ExportLedgerTest {
    private static final String KEY = "sluice.local.test-24.cc8479c5";

    private DatabaseSession session;

    @BeforeEach
    void load(@TempDir Path folder) throws Exception {
        session = SqliteSession.open(Files.createFile(folder.resolve("a dataset?.db")));
        try (Statement statement = session.connection.createStatement()) {
            statement.executeUpdate(Files.readString(Path.of("src/test/resources/export-ledger-1.sql")));
        }
    }

    @AfterEach
    void close() {
        session.close();
    }

    @Test
    void theFirstFormatOpens() throws Exception {
        ExportLedger ledger = ExportLedger.claim(session, KEY, 1);
        assertThat(ledger.foundAhead()).isTrue();
        assertThat(ledger.found().orElseThrow().offsets()).isEqualTo(Map.of(new TopicPartition("test-7", 0), 5L));
    }

    @Test
    void aLaterFormatIsRefused() throws Exception {
        session.execute("UPDATE sluice_ledger SET format = 2");
        assertThatThrownBy(() -> ExportLedger.claim(session, KEY, 1)).hasMessageContaining("newer release");
    }

    @Test
    void aSecondWriterShutsOutTheFirst() throws Exception {
        ExportLedger first = ExportLedger.claim(session, KEY, 1);
        ExportLedger.claim(session, KEY, 1);
        assertThatThrownBy(() -> first.begin(session)).hasMessageContaining("has changed");
    }

    @Test
    void aSeekOrANewSubscriptionStartsAfresh() throws Exception {
        assertThat(ExportLedger.claim(session, "sluice.local.test-24.00000001", 1)
                        .found())
                .isEmpty();
        assertThat(ExportLedger.claim(session, KEY, 2).found()).isEmpty();
        assertThatThrownBy(() -> ExportLedger.claim(session, KEY, 1)).hasMessageContaining("later seek");
    }
}
