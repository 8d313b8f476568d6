package dev.sluice.bench.process;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds installed JDKs. */
public final class Jdks {
    private Jdks() {}

    /** The home of the JDK of this feature release, such as 25. */
    public static Path find(int release) throws IOException {
        List<Path> homes = new ArrayList<>();
        Stream.ofNullable(System.getenv("JAVA_HOME")).map(Path::of).forEach(homes::add);
        Stream.of(Objects.requireNonNullElse(new File("/usr/lib/jvm").listFiles(), new File[0]))
                .map(File::toPath)
                .sorted()
                .forEach(homes::add);
        Pattern version = Pattern.compile("(?m)^JAVA_VERSION=\"" + release + "\\b");
        for (Path home : homes) {
            Path file = home.resolve("release");
            if (Files.exists(file) && version.matcher(Files.readString(file)).find()) {
                return home;
            }
        }
        throw new IllegalStateException("JDK " + release + " is neither at JAVA_HOME nor under /usr/lib/jvm. "
                + "Install it, and point JAVA_HOME at it.");
    }
}
