package dev.sluice.bench.harness;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One job, the contenders that do it, and the targets among them. */
public final class Workload {
    private final String name;
    private final String description;
    final Map<String, Trial> contenders = new LinkedHashMap<>();
    final List<Target> targets = new ArrayList<>();

    boolean staysWarm;

    public Workload(String name, String description) {
        this.name = name;
        this.description = description;
    }

    /** A trial that several workloads share runs once a round. */
    public Workload contender(String contender, Trial trial) {
        contenders.put(contender, trial);
        return this;
    }

    /** Its trials leave their {@linkplain Lab#standing standing} processes to each other, and to neighbours like it. */
    public Workload stayingWarm() {
        staysWarm = true;
        return this;
    }

    public Workload target(Target target) {
        if (!contenders.keySet().containsAll(target.contenders())) {
            throw new IllegalArgumentException(name + " lacks one of the contenders " + target.contenders());
        }
        targets.add(target);
        return this;
    }

    public String name() {
        return name;
    }

    public String description() {
        return description;
    }

    public List<String> contenders() {
        return List.copyOf(contenders.keySet());
    }
}
