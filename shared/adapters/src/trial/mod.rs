//! Decides requests without invoking anything, for evaluation and replay.
