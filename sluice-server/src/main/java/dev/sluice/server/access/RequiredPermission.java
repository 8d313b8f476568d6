package dev.sluice.server.access;

/**
 * A permission that a call needs.
 *
 * @param resource as the request has it. A malformed name is the handler's to refuse.
 * @param via the subscription that led to the resource, or else empty. A refusal names that, so it tells nothing new.
 */
record RequiredPermission(Permission permission, String resource, String via) {
    RequiredPermission(Permission permission, String resource) {
        this(permission, resource, "");
    }

    String shown() {
        return via.isEmpty() ? "'" + resource + "'" : "the topic of '" + via + "'";
    }
}
