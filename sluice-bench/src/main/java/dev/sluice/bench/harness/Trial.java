package dev.sluice.bench.harness;

/** Measures one contender once. It throws if a check of order or counts fails. */
@FunctionalInterface
public interface Trial {
    Figures run(Lab lab) throws Exception;
}
