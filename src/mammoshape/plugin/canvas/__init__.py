"""What is drawn over the images, and how the user looks at them."""
