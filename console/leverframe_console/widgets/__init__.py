"""The few widgets that every panel and dialog is made of. They draw only the lines on screen."""
