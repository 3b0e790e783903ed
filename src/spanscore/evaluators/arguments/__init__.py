"""The rules by which `parameter_extraction` checks arguments without ground truth."""
