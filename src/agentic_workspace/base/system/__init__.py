"""What the operating systems do differently with a file or its name. Only the standard library is used here."""
