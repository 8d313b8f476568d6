/** Avro and Protocol Buffer schemas: parsing them, and checking and decoding messages by them. */
@NullMarked
package dev.sluice.server.schema;

import org.jspecify.annotations.NullMarked;
