//! The operations behind the board.
