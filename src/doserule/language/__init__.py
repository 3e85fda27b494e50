"""From a rule's text to its tree, and what can be learnt from the tree alone."""
