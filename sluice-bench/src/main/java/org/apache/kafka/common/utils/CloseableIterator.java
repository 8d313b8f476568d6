package org.apache.kafka.common.utils;

public interface CloseableIterator<T> extends org.apache.kafka.common.utils.internals.CloseableIterator<T> {}
