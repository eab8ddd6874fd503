"""The mechanical lift: one result for each function, and the text, report and cache that derive from it."""
