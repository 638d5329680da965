"""From a return to its verdict, and from verdicts to a job's. Pure, and imports no Salt."""
