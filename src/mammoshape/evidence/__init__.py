"""What goes into a paper: tables, figures, a methods paragraph, and one page with them all."""
