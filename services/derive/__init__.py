"""Work out each workout's figures, whenever raw data leaves room for it."""
