"""What the families that call the function at further points have in common."""
