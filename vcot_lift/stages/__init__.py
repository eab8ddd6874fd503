"""Transform, check, prune and repair, and the pipeline that lists them."""
