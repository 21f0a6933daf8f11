"""One module for each format. Each converts between its tool's conventions and ours."""
