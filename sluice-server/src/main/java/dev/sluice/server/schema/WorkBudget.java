package dev.sluice.server.schema;

/**
 * Limits the work that one schema or message may cause. The size of the input is no limit, because nulls take no bytes,
 * and a name or default in a schema can appear in a message any number of times. Not thread-safe.
 */
final class WorkBudget {
    private static final int VALUES_PER_BYTE = 16;
    private static final int CHARACTERS_PER_VALUE = 16;

    private static final int FREE_CHECKED = 4096;
    private static final int MOST_CHECKED = 50_000_000;
    private static final int FREE_DECODED = 65_536;
    private static final int MOST_DECODED = 1_000_000;
    private static final int MOST_STEPS = 1_000_000;
    private static final int MOST_NAME_CHARACTERS = 4 << 20;

    private final long limit;
    private final String problem;
    private long spent;

    private WorkBudget(long limit, String problem) {
        this.limit = limit;
        this.problem = problem;
    }

    /** For the values of a message that is only checked, which cost time. */
    static WorkBudget forChecking(byte[] data) {
        return new WorkBudget(
                Math.min(MOST_CHECKED, FREE_CHECKED + (long) VALUES_PER_BYTE * data.length),
                "passes the limit of %d values for a message of this size");
    }

    /** For the values of a message that is decoded, which cost memory too. */
    static WorkBudget forDecoding(byte[] data) {
        return new WorkBudget(
                Math.min(MOST_DECODED, FREE_DECODED + (long) VALUES_PER_BYTE * data.length),
                "passes the limit of %d decoded values for a message of this size");
    }

    /** For checking a definition's defaults, or comparing two definitions. */
    static WorkBudget forSteps() {
        return new WorkBudget(MOST_STEPS, "takes more than %d steps");
    }

    /** For the characters of a definition's full names, each of which repeats the name of its scope. */
    static WorkBudget forNames() {
        return new WorkBudget(MOST_NAME_CHARACTERS, "its full names add up to more than %d characters");
    }

    /** What so many characters of a schema's text count for in a decoded message. */
    static int weightOf(int characters) {
        return characters / CHARACTERS_PER_VALUE;
    }

    void spend(long amount) {
        require(amount);
        spent += amount;
    }

    void require(long amount) {
        if (amount > limit - spent) {
            throw new Mismatch(problem.replace("%d", Long.toString(limit)));
        }
    }
}
