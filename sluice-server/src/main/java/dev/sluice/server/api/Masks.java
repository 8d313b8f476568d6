package dev.sluice.server.api;

import static dev.sluice.server.api.ApiException.invalid;

import com.google.protobuf.Descriptors;
import com.google.protobuf.FieldMask;
import com.google.protobuf.Message;
import com.google.protobuf.util.FieldMaskUtil;
import java.util.Set;

/** Applies the update masks of the Update calls. */
public final class Masks {
    private static final String FIELD = "update_mask";
    private static final FieldMaskUtil.MergeOptions REPLACE = new FieldMaskUtil.MergeOptions()
            .setReplaceMessageFields(true)
            .setReplaceRepeatedFields(true)
            .setReplacePrimitiveFields(true);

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

    /** Copies the masked fields into the builder. One that the update lacks is cleared. */
    public static <B extends Message.Builder> B apply(FieldMask mask, Message update, B current) {
        FieldMaskUtil.merge(mask, update, current, REPLACE);
        return current;
    }
}
