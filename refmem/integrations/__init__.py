"""refmem inside other frameworks. Each module needs its extra, and uses only the public calls."""
