/** What operators see and do: health, meters, the doctor, peeking, commands and dead letters. It lies between transport and admin. */
@NullMarked
package dev.sluice.server.monitor;

import org.jspecify.annotations.NullMarked;
