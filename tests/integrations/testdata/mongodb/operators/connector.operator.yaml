doc: Saves a frame with a column of each type.
