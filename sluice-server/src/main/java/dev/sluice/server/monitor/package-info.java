/** What operators see and do: status, meters, the doctor, peeking, and dead letters. It lies between transport and admin. */
@NullMarked
package dev.sluice.server.monitor;

import org.jspecify.annotations.NullMarked;
