package dev.sluice.bench.process;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** How to start a JVM on this one's class path. */
public record Jvm(Path home, List<String> options, Redirect errors) {
    /** The exit status that {@code ExitOnOutOfMemoryError} gives. */
    static final int OUT_OF_MEMORY = 3;

    public static Jvm of(Path home) {
        return new Jvm(
                home, List.of("-XX:+ExitOnOutOfMemoryError", "--enable-native-access=ALL-UNNAMED"), Redirect.INHERIT);
    }

    public Jvm heap(int megabytes) {
        return with(List.of("-Xms" + megabytes + "m", "-Xmx" + megabytes + "m"));
    }

    /** Adds options, which win over earlier ones. */
    public Jvm with(List<String> more) {
        return new Jvm(home, Stream.concat(options.stream(), more.stream()).toList(), errors);
    }

    public Jvm loggingTo(Path file) {
        return new Jvm(home, options, Redirect.appendTo(file.toFile()));
    }

    public Child start(Task task) throws IOException {
        return new Child(
                new ProcessBuilder(command(Parent.class)).redirectError(errors).start(), task);
    }

    /** The command line that runs this class. Arguments may be added to it. */
    public List<String> command(Class<?> main) {
        List<String> command = new ArrayList<>();
        command.add(home.resolve("bin/java").toString());
        command.addAll(List.of("-cp", System.getProperty("java.class.path")));
        command.addAll(options);
        command.add(main.getName());
        return command;
    }
}
