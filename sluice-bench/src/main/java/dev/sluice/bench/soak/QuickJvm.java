package dev.sluice.bench.soak;

import dev.sluice.bench.process.Jvm;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;

/** JVMs that start quickly and cost little, since most live for only seconds. */
final class QuickJvm {
    private QuickJvm() {}

    static Jvm in(Path scratch) {
        return Jvm.of(Path.of(System.getProperty("java.home")))
                .with(List.of(
                        "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", jarsOnly(scratch)));
    }

    // Class-data sharing refuses folders. Packing them also keeps a rebuild from changing a run that is under way.
    private static String jarsOnly(Path scratch) {
        List<String> jars = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            if (entry.endsWith(".jar")) {
                jars.add(entry);
            } else if (!entry.isEmpty() && Files.isDirectory(Path.of(entry))) {
                String jar = scratch.resolve(jars.size() + ".jar").toString();
                if (ToolProvider.findFirst("jar")
                                .orElseThrow()
                                .run(System.out, System.err, "cf0", jar, "-C", entry, ".")
                        != 0) {
                    throw new IllegalStateException("cannot pack " + entry);
                }
                jars.add(jar);
            }
        }
        return String.join(File.pathSeparator, jars);
    }
}
