package dev.sluice.server.delivery;

import dev.sluice.server.api.ResourceName;

/** Which subscriptions this server is to deliver. It only divides the work: a new subscriber fences the one before it. */
public interface Ownership {
    /** Never blocks. */
    boolean owns(String name);

    /** Makes sure that the subscription is still this server's, and lets its last owner commit. Blocks. */
    void claim(ResourceName subscription);
}
