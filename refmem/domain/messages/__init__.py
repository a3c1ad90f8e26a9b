"""Messages: how providers write them, what each costs, and how they form turns."""
