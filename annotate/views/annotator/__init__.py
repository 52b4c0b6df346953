"""The pages of annotators and crowd participants."""
