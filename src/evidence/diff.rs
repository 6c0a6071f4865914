//! What a loop has changed so far, as a person reads it.
