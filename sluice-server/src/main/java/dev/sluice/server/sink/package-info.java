/** What push and the exports have in common: the server delivers these subscriptions with no client pulling. */
@NullMarked
package dev.sluice.server.sink;

import org.jspecify.annotations.NullMarked;
