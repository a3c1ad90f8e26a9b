"""Playing conversations through a policy, and the page that shows the result."""
