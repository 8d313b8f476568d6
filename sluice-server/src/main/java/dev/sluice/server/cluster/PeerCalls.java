package dev.sluice.server.cluster;

import com.google.protobuf.Empty;
import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Futures;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.proto.CatchUpRequest;
import dev.sluice.server.proto.CompareSettingsRequest;
import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.proto.WriteResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Answers the calls that only servers may make, whose token has been checked. Never blocks. */
public final class PeerCalls {
    private final Catalog catalog;
    private final SharedSettings settings;
    private final Consumer<WriteRequest> jobs;
    private final Executor writes;
    private final Executor catchUps;

    /**
     * @param jobs does what {@link Catalog#atWriter} asks for
     * @param catchUps must not be the executor of writes, because those wait for other servers to catch up
     */
    public PeerCalls(
            Catalog catalog, SharedSettings settings, Consumer<WriteRequest> jobs, Executor writes, Executor catchUps) {
        this.catalog = catalog;
        this.settings = settings;
        this.jobs = jobs;
        this.writes = writes;
        this.catchUps = catchUps;
    }

    public CompletableFuture<Empty> compareSettings(CompareSettingsRequest request) {
        return Futures.supply(
                () -> {
                    List<String> names = settings.differences(request.getSettingsMap());
                    if (!names.isEmpty()) {
                        throw ApiException.precondition(String.join(", ", names));
                    }
                    return Empty.getDefaultInstance();
                },
                writes);
    }

    public CompletableFuture<Empty> catchUp(CatchUpRequest request) {
        return Futures.supply(
                () -> {
                    catalog.readTo(request.getOffset());
                    return Empty.getDefaultInstance();
                },
                catchUps);
    }

    public CompletableFuture<WriteResponse> write(WriteRequest request) {
        return Futures.supply(() -> catalog.serve(request, jobs), writes);
    }
}
