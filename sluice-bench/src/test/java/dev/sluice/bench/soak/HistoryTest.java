package dev.sluice.bench.soak;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.soak.Event.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HistoryTest {
    @Test
    void readsEachWholeEventOnceAndSkipsATornOne(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("history");
        List<Event> events = new ArrayList<>();
        try (var history = new History(file, "a")) {
            history.add(Kind.BEGAN, "group", 7, 1, "");
            Files.writeString(file, "\n5 DONE group b 7", APPEND);
            history.readNew(events::add);
            Files.writeString(file, " 2 slow writer ;\n6 DONE group killed 7 3", APPEND);
            history.add(Kind.BEGAN, "group", 7, 4, "");
            history.readNew(events::add);
            history.readNew(events::add);
        }
        assertThat(events).extracting(Event::sequence).containsExactly(1, 2, 4);
    }
}
