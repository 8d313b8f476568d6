package dev.sluice.server.catalog;

import dev.sluice.server.proto.WriteRequest;
import dev.sluice.server.proto.WriteResponse;
import java.util.OptionalLong;

/** The servers' group, as the catalogue needs it. */
public interface OtherServers {
    /**
     * Present while Kafka confirms that this server is the catalogue's writer. The number changes if another server may have
     * been the writer in between. Never blocks.
     */
    OptionalLong writerTerm();

    /** Never blocks. */
    boolean isAlone();

    /** Sends the request to the writer, and blocks. If this throws, the change may or may not be stored. */
    WriteResponse forward(WriteRequest request);

    /** Asks the others to read up to the offset, and waits for them for at most {@link Catalog#FRESH}. */
    void announce(long offset);
}
