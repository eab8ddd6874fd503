"""Supervision data: resumable batch runs, records, exports and statistics."""
