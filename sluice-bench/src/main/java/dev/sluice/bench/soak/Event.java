package dev.sluice.bench.soak;

/**
 * One line of the history. Fields that a kind has no use for are {@code -} or 0.
 *
 * @param process which life of which subscriber process, such as {@code s1.4}
 * @param sequence the message's place among those of its key, from 0
 */
record Event(long millis, Kind kind, String subscription, String process, int key, int sequence, String note) {
    static final String NONE = "-";

    enum Kind {
        /** Kafka or a server confirmed the message's write. */
        SENT,
        BEGAN,
        /** The handler is about to return. */
        DONE,
        /** The handler is about to throw. */
        THREW,
        /** A read_committed reader found the message's output. */
        OUTPUT,
        /** A table has a row for the message. The note is the message's id. */
        ROW,
        /** A seek has made the message unacked, so it must come again. The note is its id. */
        REWOUND,
        /** The server confirmed the ack, under exactly-once. The note is the message's id, as it is of a call. */
        CONFIRMED,
        /** Every fault so far has been undone. */
        CALM,
        /** The load has stopped, so a client that gets nothing is not stalled. */
        LOAD_ENDED,
        /** The calm is over: all that was sent before it should be finished. */
        CALM_ENDED,
        FAULT,
        /** A subscriber stopped by itself, or did not start or close. */
        BROKE,
        /** For whoever reads the history. */
        NOTE
    }

    static Event parse(String line) {
        String[] fields = line.split(" ", 7);
        return new Event(
                Long.parseLong(fields[0]),
                Kind.valueOf(fields[1]),
                fields[2],
                fields[3],
                Integer.parseInt(fields[4]),
                Integer.parseInt(fields[5]),
                fields[6]);
    }

    String line() {
        return millis + " " + kind + " " + subscription + " " + process + " " + key + " " + sequence + " "
                + note.replace('\n', ' ');
    }
}
