package dev.sluice.server.subscriber;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.ResourceName;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The open streams and waiting pulls, so that they can be told when no messages will come. Thread-safe. */
public final class WaitingClients {
    private final Map<ResourceName, Set<Client>> bySubscription = new ConcurrentHashMap<>();
    private volatile boolean refusing;

    /** A stream or a waiting pull. */
    public interface Client {
        ResourceName subscription();

        /** Any thread may call it. */
        void abort(ApiException reason);
    }

    WaitingClients() {}

    /** Throws UNAVAILABLE if the server is stopping. */
    public void add(Client client) {
        bySubscription.compute(client.subscription(), (name, known) -> {
            Set<Client> all = known == null ? ConcurrentHashMap.newKeySet(1) : known;
            all.add(client);
            return all;
        });
        if (refusing) {
            remove(client);
            throw ApiException.stopping();
        }
    }

    public void remove(Client client) {
        bySubscription.computeIfPresent(
                client.subscription(), (name, all) -> all.remove(client) && all.isEmpty() ? null : all);
    }

    public void abortAll(ApiException reason) {
        bySubscription.keySet().forEach(name -> abort(name, reason));
    }

    void abort(ResourceName subscription, ApiException reason) {
        bySubscription.getOrDefault(subscription, Set.of()).forEach(client -> client.abort(reason));
    }

    void refuseMore() {
        refusing = true;
    }
}
