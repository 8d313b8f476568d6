package dev.sluice.server.admin;

import dev.sluice.server.api.ApiException;
import dev.sluice.server.api.Page;
import dev.sluice.server.api.ResourceName;
import dev.sluice.server.catalog.Catalog;
import dev.sluice.server.catalog.Entry;
import dev.sluice.server.catalog.Kind;
import io.grpc.Status.Code;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What the kinds of resource have in common as collections. */
final class Listing {
    private Listing() {}

    static <T extends Entry> Page<T> page(Stream<T> entries, int size, String token) {
        NavigableMap<String, T> byName = new TreeMap<>();
        entries.forEach(entry -> byName.put(entry.name(), entry));
        return page(byName, size, token);
    }

    static <T extends Entry> Page<T> page(NavigableMap<String, T> byName, int size, String token) {
        return Page.of(byName, size, token, Kind::sizeOf);
    }

    /** Refuses a new resource whose name is taken or whose project is full. */
    static void checkVacant(Catalog catalog, Kind<?> kind, ResourceName name, int most) {
        if (catalog.find(kind, name.toString()).isPresent()) {
            throw ApiException.alreadyExists(name);
        }
        checkRoom(catalog.countBeside(kind, name), most, "project", name.collection());
    }

    static void checkRoom(long existing, int most, String owner, String collection) {
        if (existing >= most) {
            throw new ApiException(
                    Code.RESOURCE_EXHAUSTED, "A " + owner + " may have at most " + most + " " + collection + ".");
        }
    }
}
