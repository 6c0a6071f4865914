//! The board in Chromium.
