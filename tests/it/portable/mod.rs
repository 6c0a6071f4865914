//! What must hold on every platform, with no Unix shell: runs, checks, locks and completions.
