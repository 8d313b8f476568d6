package dev.sluice.server.sink.push;

/** Why a push did not count, in words for the operator. */
final class PushFailure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    PushFailure(String reason) {
        super(reason, null, false, false);
    }

    @Override
    @SuppressWarnings("OverrideThrowableToString") // The status and the log show this text.
    public String toString() {
        return "Push failed: " + getMessage();
    }
}
