package dev.sluice.server.api;

import com.google.common.base.Ascii;
import com.google.protobuf.Any;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A call that failed, with the status that Google's service gives for it. */
public final class ApiException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Messages may quote the request, and travel in a header that clients keep small. */
    private static final int LONGEST_MESSAGE = 600;

    private final Code code;
    private final transient List<Any> details;
    private final @Nullable String field;

    public ApiException(Code code, String message) {
        this(code, message, List.of());
    }

    public ApiException(Code code, String message, List<Any> details) {
        this(code, message, details, null);
    }

    private ApiException(Code code, String message, List<Any> details, @Nullable String field) {
        super(Ascii.truncate(message, LONGEST_MESSAGE, "..."), null, false, false);
        this.code = code;
        this.details = List.copyOf(details);
        this.field = field;
    }

    /** A bad request. The problem reads on from the field's name. */
    public static ApiException invalid(String field, String problem) {
        return new ApiException(Code.INVALID_ARGUMENT, field + " " + problem + ".", List.of(), field);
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

    /** The field that is {@link #invalid}, if that is the error. */
    public Optional<String> field() {
        return Optional.ofNullable(field);
    }

    public com.google.rpc.Status toStatus() {
        return com.google.rpc.Status.newBuilder()
                .setCode(code.value())
                .setMessage(getMessage())
                .addAllDetails(details)
                .build();
    }
}
