from django.db import models

# SQLite's FTS5 table over these texts, its view that lists the runs of each trigram, and its triggers.
TRIGRAMS, TRIGRAM_RUNS = "search_trigrams", "search_trigram_runs"
ON_ADDING, ON_REMOVAL = "search_added", "search_removed"


class SearchText(models.Model):
    """What a search reads of the run with this id. Every run up to the last id here has a row.

    On SQLite, triggers keep `TRIGRAMS` in step. A migration that remakes this table must make them again.
    """

    id = models.BigIntegerField(primary_key=True)
    text = models.TextField()
