"""Many views: workers, the journal, results folders and reviews."""
