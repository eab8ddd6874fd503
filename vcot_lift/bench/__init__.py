"""The benchmark: tasks with holes, asking a model to fill them, and marks and scores."""
