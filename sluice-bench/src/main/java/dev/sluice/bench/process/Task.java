package dev.sluice.bench.process;

import java.io.Serializable;

/** Code for another JVM, which ends when it returns. Write it as a lambda that captures only serializable values. */
@FunctionalInterface
public interface Task extends Serializable {
    void run(Parent parent) throws Exception;
}
