"""Supervision data and the benchmark: batch runs, records, exports, holes and scoring."""
