"""What all kinds of density model share."""
