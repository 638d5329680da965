"""Where verdicts are kept: a journal that workers append to, and the database behind it."""
