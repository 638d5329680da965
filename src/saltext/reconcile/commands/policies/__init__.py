"""The runners that help to write policies: `check`, `explain`, `replay` and `suggest`."""
