/** Subscribers in a Spring Boot application. Start at {@link dev.sluice.spring.SluiceListener}. */
@NullMarked
package dev.sluice.spring;

import org.jspecify.annotations.NullMarked;
