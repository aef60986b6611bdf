"""What people open in a browser: the front page, the routes that it calls, and `/docs`."""
