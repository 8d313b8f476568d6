package dev.sluice.server.pull;

import com.google.pubsub.v1.StreamingPullRequest;

/** What serves a StreamingPull call after its first request: a {@link PullStream}, or a way to the server that has one. */
public interface StreamTarget {
    void onRequest(StreamingPullRequest request);

    void onReady();

    void onHalfClose();

    void onClosed();
}
