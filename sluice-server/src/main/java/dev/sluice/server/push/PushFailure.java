package dev.sluice.server.push;

/** Why a push did not count, in words for the operator. */
final class PushFailure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    PushFailure(String reason) {
        super(reason, null, false, false);
    }

    @Override
    public String toString() {
        return "Push failed: " + getMessage();
    }
}
