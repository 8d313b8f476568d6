/** Seeks, redrives and diagnoses a subscription from outside its group, with no subscriber. */
@NullMarked
package dev.sluice.internal.admin;

import org.jspecify.annotations.NullMarked;
