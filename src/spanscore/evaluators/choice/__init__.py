"""The rules by which `function_choice` judges a step without ground truth."""
