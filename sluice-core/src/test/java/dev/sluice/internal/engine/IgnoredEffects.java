package dev.sluice.internal.engine;

import dev.sluice.internal.engine.Effects.Need;

/** For a test that steps the engine itself, and so needs no waking. */
class IgnoredEffects implements Effects {
    @Override
    public void need(Need need) {}

    @Override
    public void warn(String text) {}

    @Override
    public void later(Runnable action) {}
}
