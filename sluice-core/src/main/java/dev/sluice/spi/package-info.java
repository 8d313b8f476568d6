/** What Sluice's server and command share with the library. It is not for applications, and may change in any release. */
@NullMarked
package dev.sluice.spi;

import org.jspecify.annotations.NullMarked;
