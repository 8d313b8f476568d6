package dev.sluice.server.api;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.Descriptors;
import com.google.protobuf.FieldMask;
import com.google.protobuf.Message;
import com.google.protobuf.UnknownFieldSet;
import com.google.protobuf.util.FieldMaskUtil;
import io.grpc.Status.Code;
import java.util.Set;
import java.util.stream.Stream;

/** Applies the update masks of the Update calls. */
public final class Masks {
    private static final String FIELD = "update_mask";
    private static final FieldMaskUtil.MergeOptions REPLACE = new FieldMaskUtil.MergeOptions()
            .setReplaceMessageFields(true)
            .setReplaceRepeatedFields(true)
            .setReplacePrimitiveFields(true);

    /** A field number that no resource uses. Under it an update carries its condition to where it is applied. */
    private static final int CONDITION = (1 << 29) - 1;

    private Masks() {}

    /** Returns the mask in snake case, having checked that it names only fields that exist and may change. */
    public static FieldMask check(FieldMask mask, Descriptors.Descriptor resource, Set<String> fixed) {
        FieldMask paths = FieldMaskUtil.fromJsonString(String.join(",", mask.getPathsList()));
        if (paths.getPathsCount() == 0) {
            throw invalid(FIELD, "must name at least one field");
        }
        for (String path : paths.getPathsList()) {
            if (!FieldMaskUtil.isValid(resource, path)) {
                throw invalid(FIELD, "names '" + path + "', which is not a field of " + resource.getName());
            }
            if (fixed.contains(path.split("\\.", 2)[0])) {
                throw invalid(FIELD, "names '" + path + "', which cannot be changed");
            }
        }
        return paths;
    }

    /** Copies the masked fields into the builder. One that the update lacks is cleared. See {@link #onlyOver}. */
    public static <B extends Message.Builder> B apply(FieldMask mask, Message update, B current) {
        if (update.getUnknownFields().hasField(CONDITION)
                && !update.getUnknownFields().equals(condition(mask, current.build()))) {
            throw new ApiException(Code.ABORTED, "Another call has changed the same setting meanwhile. Try again.");
        }
        FieldMaskUtil.merge(mask, update, current, REPLACE);
        return current;
    }

    /** Makes {@link #apply} abort the update if a field that it changes only in part is no longer as it was seen. */
    @SuppressWarnings("unchecked") // A message's builder builds its own type.
    public static <M extends Message> M onlyOver(M seen, FieldMask mask, M update) {
        return (M) update.toBuilder().setUnknownFields(condition(mask, seen)).build();
    }

    /** The settings with only the top-level fields that these paths lead to or into. */
    public static <M extends Message> M wholeFields(Stream<String> paths, M settings) {
        return FieldMaskUtil.trim(
                FieldMaskUtil.fromStringList(
                        paths.map(path -> path.split("\\.", 2)[0]).toList()),
                settings);
    }

    private static UnknownFieldSet condition(FieldMask mask, Message settings) {
        Message inPart = wholeFields(mask.getPathsList().stream().filter(path -> path.contains(".")), settings);
        return UnknownFieldSet.newBuilder()
                .mergeLengthDelimitedField(CONDITION, inPart.toByteString())
                .build();
    }
}
