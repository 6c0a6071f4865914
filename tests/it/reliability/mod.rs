//! Crashes, races, limits, and files as people save them.
