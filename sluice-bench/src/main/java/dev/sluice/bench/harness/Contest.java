package dev.sluice.bench.harness;

import java.io.PrintStream;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Runs workloads in rounds, so that a noisy minute falls on all contenders alike, and reports the medians. */
public final class Contest {
    private final Map<Workload, Results> results = new LinkedHashMap<>();
    private final Predicate<String> entered;

    public Contest(List<Workload> workloads, Predicate<String> entered) {
        workloads.forEach(workload -> results.put(workload, new Results(workload)));
        this.entered = entered;
    }

    /** Runs each contender of each workload once. */
    public void round(Lab lab) throws Exception {
        Map<Trial, Figures> done = new HashMap<>();
        for (var entry : results.entrySet()) {
            if (!entry.getKey().staysWarm) {
                lab.tidy();
            }
            for (var contender : entry.getKey().contenders.entrySet()) {
                if (!entered.test(contender.getKey())) {
                    continue;
                }
                long start = System.nanoTime();
                String outcome;
                boolean staysWarm = entry.getKey().staysWarm;
                try {
                    Trial trial = contender.getValue();
                    Figures earlier = done.get(trial);
                    Figures figures = earlier == null ? trial.run(lab) : earlier;
                    done.put(trial, figures);
                    entry.getValue().add(contender.getKey(), figures);
                    outcome = Results.describe(figures, List.of());
                } catch (Exception e) {
                    entry.getValue().fail(contender.getKey(), String.valueOf(e.getMessage()));
                    outcome = "FAILED: " + e;
                    staysWarm = false;
                }
                if (!staysWarm) {
                    lab.tidy();
                }
                System.err.printf(
                        "%s, %s (%.1f s): %s%n",
                        entry.getKey().name(), contender.getKey(), (System.nanoTime() - start) / 1e9, outcome);
            }
        }
        lab.tidy();
    }

    public boolean anyFailed() {
        return results.values().stream().anyMatch(Results::anyFailed);
    }

    /** Prints the figures and the targets as Markdown tables. */
    public void report(PrintStream out) {
        out.println("| Workload | Contender | Messages a second | CPU microseconds a message | Other figures |");
        out.println("|---|---|--:|--:|---|");
        results.values().forEach(workload -> workload.figureRows().forEach(out::println));
        out.println();
        out.println("| Workload | Target | Median (range) | Result |");
        out.println("|---|---|--:|---|");
        results.values().forEach(workload -> workload.targetRows().forEach(out::println));
    }
}
