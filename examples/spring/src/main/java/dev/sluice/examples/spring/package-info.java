/** A Spring Boot application with one subscriber. */
@NullMarked
package dev.sluice.examples.spring;

import org.jspecify.annotations.NullMarked;
