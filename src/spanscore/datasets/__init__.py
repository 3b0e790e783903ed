"""Files of questions with their ground truth."""

from spanscore.datasets.fields import text_of
from spanscore.datasets.reader import SUFFIXES, load_dataset

__all__ = ["SUFFIXES", "load_dataset", "text_of"]
