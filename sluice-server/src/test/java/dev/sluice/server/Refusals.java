package dev.sluice.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.sluice.server.api.ApiException;
import io.grpc.Status;
import io.grpc.Status.Code;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Checks the status that a call fails with. */
public final class Refusals {
    private Refusals() {}

    public static void assertRefused(Code code, String text, ThrowingCallable call) {
        Throwable thrown = catchThrowable(call);
        assertThat(thrown).as("a refusal with %s '%s'", code, text).isNotNull();
        Status status = thrown instanceof ApiException api
                ? api.code().toStatus().withDescription(api.getMessage())
                : Status.fromThrowable(thrown);
        assertThat(status.getCode()).as(thrown.toString()).isEqualTo(code);
        assertThat(status.getDescription()).contains(text);
    }
}
