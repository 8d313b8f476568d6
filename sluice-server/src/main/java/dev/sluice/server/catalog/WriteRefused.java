package dev.sluice.server.catalog;

/** A change was certainly not stored, and may be decided and tried again. */
final class WriteRefused extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** @param reason a whole sentence, which a caller sees if no later try succeeds */
    WriteRefused(String reason) {
        super(reason, null, false, false);
    }
}
