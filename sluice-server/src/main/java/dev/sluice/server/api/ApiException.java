package dev.sluice.server.api;

import com.google.common.base.Ascii;
import com.google.protobuf.Any;
import io.grpc.Status.Code;
import java.util.List;

/** A call that failed, with the status that Google's service gives for it. */
public final class ApiException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Messages may quote the request, and travel in a header that clients keep small. */
    private static final int LONGEST_MESSAGE = 600;

    private final Code code;
    private final transient List<Any> details;

    public ApiException(Code code, String message) {
        this(code, message, List.of());
    }

    public ApiException(Code code, String message, List<Any> details) {
        super(Ascii.truncate(message, LONGEST_MESSAGE, "..."), null, false, false);
        this.code = code;
        this.details = List.copyOf(details);
    }

    /** A bad request. The problem reads on from the field's name. */
    public static ApiException invalid(String field, String problem) {
        return new ApiException(Code.INVALID_ARGUMENT, field + " " + problem + ".");
    }

    /** Applications match on this text. */
    public static ApiException notFound(ResourceName name) {
        return new ApiException(Code.NOT_FOUND, "Resource not found (resource=" + name.id() + ").");
    }

    /** Applications match on this text. */
    public static ApiException alreadyExists(ResourceName name) {
        return new ApiException(
                Code.ALREADY_EXISTS, "Resource already exists in the project (resource=" + name.id() + ").");
    }

    public static ApiException precondition(String message) {
        return new ApiException(Code.FAILED_PRECONDITION, message);
    }

    public static ApiException unavailable(String message) {
        return new ApiException(Code.UNAVAILABLE, message);
    }

    public static ApiException stopping() {
        return unavailable("The server is stopping.");
    }

    public Code code() {
        return code;
    }

    public com.google.rpc.Status toStatus() {
        return com.google.rpc.Status.newBuilder()
                .setCode(code.value())
                .setMessage(getMessage())
                .addAllDetails(details)
                .build();
    }
}
