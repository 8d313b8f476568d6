package dev.sluice.internal.engine;

/** For a test that steps the engine itself, and so needs no waking. */
class IgnoredEffects implements Effects {
    @Override
    public void replan() {}

    @Override
    public void room() {}

    @Override
    public void refill() {}

    @Override
    public void commit() {}

    @Override
    public void bury() {}

    @Override
    public void drained() {}

    @Override
    public void warn(String text) {}

    @Override
    public void later(Runnable action) {}
}
