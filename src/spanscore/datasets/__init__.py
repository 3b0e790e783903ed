"""Rows of questions and ground truth, from files and from traces."""
