/**
 * Fills a command's options from a YAML file, the environment and flags. An option is defined once, by its annotation, and
 * every value remembers where it was given, so that a refusal can name the line.
 */
@NullMarked
package dev.sluice.cli.settings;

import org.jspecify.annotations.NullMarked;
