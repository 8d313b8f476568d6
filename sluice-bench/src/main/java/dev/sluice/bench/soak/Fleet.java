package dev.sluice.bench.soak;

import dev.sluice.bench.process.Child;
import dev.sluice.bench.process.Jvm;
import dev.sluice.bench.process.Task;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** Three processes of one kind that can be started again and again. Each task sends one message once it serves. */
final class Fleet implements AutoCloseable {
    static final int SIZE = 3;
    static final Duration PATIENCE = Duration.ofMinutes(3);

    private final String prefix;
    private final Jvm jvm;
    private final Path logs;
    private final Path classArchive;
    private final Tasks tasks;
    private final Map<Integer, Child> children = new ConcurrentHashMap<>();
    private final int[] lives = new int[SIZE];

    interface Tasks {
        Task of(int index, String name);
    }

    Fleet(String prefix, Jvm jvm, Path scratch, Path logs, Tasks tasks) {
        this.prefix = prefix;
        this.jvm = jvm;
        this.logs = logs;
        this.tasks = tasks;
        classArchive = scratch.resolve(prefix + ".jsa");
    }

    void startAll() throws Exception {
        for (int index = 0; index < SIZE; index++) {
            launch(index);
        }
        for (int index = 0; index < SIZE; index++) {
            get(index).receive(String.class, PATIENCE);
        }
    }

    void start(int index) throws Exception {
        launch(index);
        get(index).receive(String.class, PATIENCE);
    }

    void stopAll() throws InterruptedException {
        children.values().forEach(Child::askToStop);
        for (Child child : children.values()) {
            child.awaitExit(PATIENCE);
        }
    }

    Child get(int index) {
        return Objects.requireNonNull(children.get(index));
    }

    /** The name of the process's present life. */
    String name(int index) {
        return prefix + index + "." + lives[index];
    }

    /** Saves the classes that a running process has loaded, which makes later starts cheaper. */
    void shareClasses() throws Exception {
        jcmd(0, "classes.log", "VM.cds", "static_dump", classArchive.toString());
    }

    void dumpThreads() throws Exception {
        for (int index = 0; index < SIZE; index++) {
            jcmd(index, name(index) + ".threads", "Thread.print");
        }
    }

    @Override
    public void close() {
        children.values().forEach(Child::close);
    }

    private void launch(int index) throws IOException {
        lives[index]++;
        List<String> sharing =
                Files.exists(classArchive) ? List.of("-XX:SharedArchiveFile=" + classArchive) : List.of();
        children.put(
                index,
                jvm.with(sharing).loggingTo(logs.resolve(name(index) + ".log")).start(tasks.of(index, name(index))));
    }

    private void jcmd(int index, String log, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                jvm.home().resolve("bin/jcmd").toString(), "" + get(index).pid()));
        command.addAll(List.of(arguments));
        new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(logs.resolve(log).toFile())
                .start()
                .waitFor();
    }
}
