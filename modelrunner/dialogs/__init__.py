"""Reading dialogs, and making examples of them."""
