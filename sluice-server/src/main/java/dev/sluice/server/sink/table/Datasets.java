package dev.sluice.server.sink.table;

import dev.sluice.server.api.TableName;
import dev.sluice.server.sink.export.DestinationException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The operator's choice of database for each dataset.
 *
 * @param urls JDBC URLs, by {@code DATASET} or {@code PROJECT.DATASET}
 * @param folder holds the embedded databases of all other datasets
 */
public record Datasets(Map<String, String> urls, Optional<Path> folder) {
    public static final Datasets NONE = new Datasets(Map.of(), Optional.empty());

    private static final String SQLITE = "jdbc:sqlite:";

    /** No message quotes the URL, which may hold a password. */
    public Datasets with(String dataset, String url) {
        if (!dataset.matches("([A-Za-z0-9._:-]+\\.)?" + TableName.DATASET)) {
            throw new IllegalArgumentException("dataset must be named DATASET or PROJECT.DATASET");
        }
        if (!(url.startsWith(SQLITE) && url.length() > SQLITE.length()) && !PostgresSession.accepts(url)) {
            throw new IllegalArgumentException("dataset " + dataset
                    + " needs a URL such as jdbc:postgresql://HOST/DATABASE?user=NAME or jdbc:sqlite:FILE");
        }
        Map<String, String> more = new HashMap<>(urls);
        more.put(dataset, url);
        return new Datasets(Map.copyOf(more), folder);
    }

    public Datasets embeddedIn(Path path) {
        return new Datasets(urls, Optional.of(path.toAbsolutePath()));
    }

    /** Empty unless the URL is SQLite's. */
    public static Optional<Path> sqliteFile(String url) {
        return url.startsWith(SQLITE) ? Optional.of(Path.of(url.substring(SQLITE.length()))) : Optional.empty();
    }

    /** The settings of a PostgreSQL URL that decide which table a name means. They may hold secrets. */
    public static Map<String, String> postgresLocation(String url) {
        return PostgresSession.location(url);
    }

    Optional<String> url(TableName name) {
        return Optional.ofNullable(urls.get(name.project() + "." + name.dataset()))
                .or(() -> Optional.ofNullable(urls.get(name.dataset())))
                .or(() -> folder.map(path -> SQLITE + path.resolve(name.dataset() + ".db")));
    }

    static String unmapped(TableName name) {
        return "dataset " + name.dataset() + " has no database: start the server with --dataset " + name.dataset()
                + "=JDBC_URL";
    }

    DatabaseSession connect(TableName name) {
        String url = url(name)
                .orElseThrow(() -> new DestinationException(DestinationException.Kind.NOT_FOUND, unmapped(name)));
        try {
            Optional<Path> file = sqliteFile(url);
            return file.isPresent() ? SqliteSession.open(file.get()) : PostgresSession.open(url);
        } catch (SQLException e) {
            throw DatabaseSession.trouble(name, e);
        }
    }

    @Override
    public String toString() {
        return "Datasets" + urls.keySet();
    }
}
