"""Looking at a workspace: reading, finding, searching, ranking and outlining. Nothing here changes it."""
