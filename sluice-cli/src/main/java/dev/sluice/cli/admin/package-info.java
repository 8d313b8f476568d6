/** The commands that inspect and change topics, subscriptions, schemas and dead letters, mostly over a server's REST API. */
@NullMarked
package dev.sluice.cli.admin;

import org.jspecify.annotations.NullMarked;
