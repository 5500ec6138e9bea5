"""What all results share: notes, documents, groups, saving and loading."""
