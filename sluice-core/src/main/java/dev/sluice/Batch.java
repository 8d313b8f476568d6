package dev.sluice;

import java.util.Iterator;
import java.util.List;

/**
 * The messages of one {@link BatchHandler} call. Messages with the same key are in offset order, and no other call has
 * messages of that key meanwhile.
 */
public interface Batch<K, V> extends Iterable<Message<K, V>> {
    List<Message<K, V>> messages();

    /** Fails one message of this batch. The later messages of its key are redelivered after it, and use no attempt. */
    void fail(Message<K, V> message, Throwable cause);

    @Override
    default Iterator<Message<K, V>> iterator() {
        return messages().iterator();
    }
}
