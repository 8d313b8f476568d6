/**
 * Two types that Parallel Consumer 0.5.3.3 needs and kafka-clients 4.4 has moved. With them every contender runs on the
 * same Kafka client.
 */
@NullMarked
package org.apache.kafka.common.utils;

import org.jspecify.annotations.NullMarked;
