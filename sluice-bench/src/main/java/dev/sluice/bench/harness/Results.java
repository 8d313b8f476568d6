package dev.sluice.bench.harness;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The runs of one workload, round by round, and their rows in the report. One failed run fails its contender. */
final class Results {
    private final Workload workload;
    private final Map<String, List<Figures>> runs = new LinkedHashMap<>();
    private final Map<String, String> failures = new HashMap<>();

    Results(Workload workload) {
        this.workload = workload;
    }

    void add(String contender, Figures figures) {
        runs.computeIfAbsent(contender, name -> new ArrayList<>()).add(figures);
    }

    void fail(String contender, String reason) {
        failures.putIfAbsent(contender, reason);
    }

    boolean anyFailed() {
        return !failures.isEmpty();
    }

    List<String> figureRows() {
        Map<String, Figures> medians = medians();
        List<String> rows = new ArrayList<>();
        for (String contender : workload.contenders()) {
            Figures figures = medians.get(contender);
            if (failures.containsKey(contender)) {
                rows.add(row(contender, "", "", "FAILED: " + failures.get(contender)));
            } else if (figures != null) {
                rows.add(row(contender, cell(figures, Figure.RATE), cell(figures, Figure.CPU), others(figures)));
            }
        }
        return rows;
    }

    /** Leaves out the targets whose contenders were not run. */
    List<String> targetRows() {
        List<String> rows = new ArrayList<>();
        for (Target target : workload.targets) {
            if (target.contenders().stream().anyMatch(failures::containsKey)) {
                rows.add(row(target.describe(), "", "FAILED"));
            } else if (runs.keySet().containsAll(target.contenders())) {
                Sample measured = target.measured(runs);
                rows.add(
                        measured.isFinite()
                                ? row(
                                        target.describe(),
                                        measured.print(target::print),
                                        target.isMetBy(measured.median()) ? "met" : "MISSED")
                                : row(target.describe(), "", "no ratio to zero"));
            }
        }
        return rows;
    }

    private Map<String, Figures> medians() {
        Map<String, Figures> medians = new HashMap<>();
        runs.forEach((contender, all) -> medians.put(contender, Figures.median(all)));
        return medians;
    }

    private String row(String... cells) {
        return "| " + workload.name() + " | " + String.join(" | ", cells) + " |";
    }

    private static String cell(Figures figures, Figure figure) {
        return figures.values().containsKey(figure) ? figure.print(figures.get(figure)) : "";
    }

    private static String others(Figures figures) {
        return describe(figures, List.of(Figure.RATE, Figure.CPU));
    }

    static String describe(Figures figures, List<Figure> except) {
        return figures.values().keySet().stream()
                .filter(figure -> !except.contains(figure))
                .map(figure -> figure.name() + " " + cell(figures, figure))
                .collect(joining(", "));
    }
}
