package dev.sluice;

import java.util.Iterator;
import java.util.List;

/** The messages of one {@link BatchHandler} call. Those of one key are in log order, and no other call holds that key. */
public interface Batch<K, V> extends Iterable<Message<K, V>> {
    List<Message<K, V>> messages();

    /** Fails one message of this batch. Later messages of its key come again after it, with no attempt used. */
    void fail(Message<K, V> message, Throwable cause);

    @Override
    default Iterator<Message<K, V>> iterator() {
        return messages().iterator();
    }
}
