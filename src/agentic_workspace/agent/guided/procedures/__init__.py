"""One procedure for each kind of request. Each is a function from a `Work` and a `Task` to a `Report`."""
