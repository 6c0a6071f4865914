//! What must hold for every loop, tried on seeded random ones.
