"""Listeners that record or report on a run."""
